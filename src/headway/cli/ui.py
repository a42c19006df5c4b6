"""`headway ui`."""

import argparse
import os
import secrets
import sqlite3
from contextlib import closing, suppress
from urllib.parse import quote

from headway.cli.local import local_journal
from headway.config.files import load_config
from headway.config.settings import whole_number
from headway.core.errors import HeadwayError, InputError
from headway.core.places import make_private_folder, state_folder
from headway.core.policy import make_policy
from headway.server import startup

_HOST, _USUAL_PORT = "127.0.0.1", 8377


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, help=f"on loopback (default: {_USUAL_PORT}, or a free one)")


def run(arguments: argparse.Namespace) -> int:
    folder, journal = state_folder(), local_journal()
    make_private_folder(folder)
    with closing(_only_instance(folder)):
        port = _port(arguments.port)
        url = f"http://{_HOST}:{port}"
        _configure(folder, url)
        startup.setup()
        startup.migrate()

        from headway.server.dashboard import local

        openings = iter(["This machine's runs are at this link, which works once. Ctrl-C ends the dashboard."])

        def announce(link: str) -> None:
            print(f"{next(openings, 'That link has been used. For another browser:')}\n\n  {link}\n", flush=True)

        with suppress(KeyboardInterrupt):
            local.serve(journal, url, port, announce)
    return 0


def _only_instance(folder: str) -> sqlite3.Connection:
    """A lock, held until the connection is closed or the process ends."""
    lock = sqlite3.connect(os.path.join(folder, "ui.lock"), timeout=0)
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error:
        lock.close()
        raise HeadwayError("headway ui is already running; its terminal shows a link") from None
    return lock


def _port(chosen: int | None) -> int:
    if chosen is not None:
        return startup.free_port(_HOST, whole_number(0, 65_535)(chosen, "--port"))
    try:
        return startup.free_port(_HOST, _USUAL_PORT)
    except InputError:
        return startup.free_port(_HOST, 0)


def _configure(folder: str, url: str) -> None:
    """Variables that were meant for a shared service must not open this one up, or point it at another database."""
    keep_days = make_policy(load_config(folder, lenient=True).settings).keep_days
    for name in list(os.environ):
        if name in ("PORT", "CRON_SECRET") or (name.startswith("HEADWAY_") and name != "HEADWAY_HOME"):
            del os.environ[name]
    os.environ.update(
        HEADWAY_UI="true",
        HEADWAY_ENV_FILE="",
        HEADWAY_PUBLIC_URL=url,
        HEADWAY_SECRET_KEY=secrets.token_hex(32),  # so a browser's session ends with this process
        HEADWAY_RETENTION_DAYS=str(keep_days),
        HEADWAY_EVENTS_PER_MINUTE=str(10**12),
        DATABASE_URL=f"sqlite:///{quote(os.path.join(folder, 'ui.db'))}",
    )
