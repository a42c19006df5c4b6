"""A Headway service for this process alone: a free loopback port, a temporary folder, and none of your settings."""

import json
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.error import URLError

T = TypeVar("T")
_HEADWAY = (sys.executable, "-m", "headway")


class ServiceError(Exception):
    pass


class Service(NamedTuple):
    url: str
    key: str
    folder: Path

    def get(self, path: str) -> Any:
        request = urllib.request.Request(f"{self.url}/api/v1{path}", headers={"Authorization": f"Bearer {self.key}"})
        with urllib.request.build_opener().open(request, timeout=30) as response:
            return json.load(response)

    def ended_run(self, run_id: str) -> dict[str, Any]:
        """A run is uploaded in the background, so the service hears of its end a little later."""

        def if_ended() -> dict[str, Any] | None:
            run = self.get(f"/runs/{run_id}")
            return None if run["state"] == "running" else run

        return _wait_for(if_ended, f"the service did not hear of the end of run {run_id}")


@contextmanager
def isolated_service() -> Iterator[Service]:
    """While this is open, a `headway.Client()` in this process reports to the service."""
    with tempfile.TemporaryDirectory(prefix="headway-invoices-") as name, _own_settings(folder := Path(name)):
        log = folder / "serve.log"
        command = [*_HEADWAY, "serve", "--port", "0"]
        with log.open("w") as output:
            server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        on_sigterm = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a kill also cleans up
        try:

            def port() -> re.Match[str] | None:
                if server.poll() is not None:
                    raise ServiceError(f"the service did not start: {log.read_text().strip()}")
                return re.search(r"http://localhost:(\d+)\D", log.read_text())

            url = f"http://127.0.0.1:{_wait_for(port, 'the service did not start')[1]}"
            service = Service(url, _create_key(), folder)
            os.environ.update(HEADWAY_URL=service.url, HEADWAY_API_KEY=service.key)
            yield service
        except URLError as error:
            raise ServiceError(f"the service failed: {error}\n{log.read_text()}") from None
        finally:
            server.terminate()
            server.wait()
            signal.signal(signal.SIGTERM, on_sigterm)


@contextmanager
def _own_settings(folder: Path) -> Iterator[None]:
    saved = dict(os.environ)
    for name in saved:
        if name.startswith("HEADWAY_"):
            del os.environ[name]
    os.environ.update(
        HEADWAY_HOME=str(folder / "state"),
        HEADWAY_ENV_FILE="",
        HEADWAY_NOTIFY_DESKTOP="false",
        DATABASE_URL=f"sqlite:///{folder.as_posix()}/service.db",
        # Where the user's config.toml is looked for.
        XDG_CONFIG_HOME=str(folder),
        APPDATA=str(folder),
        no_proxy=f"127.0.0.1,{saved.get('no_proxy') or saved.get('NO_PROXY', '')}",
    )
    (folder / "headway.toml").touch()  # makes this folder the project, so no config above it applies
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)


def _create_key() -> str:
    command = [*_HEADWAY, "create-user", "accounts@example.com", "--key", "agent"]
    made = subprocess.run(command, input=secrets.token_urlsafe(), capture_output=True, text=True)
    if made.returncode:
        raise ServiceError(f"the service gave no key: {made.stderr.strip()}")
    return made.stdout.strip()


def _wait_for(answer: Callable[[], T | None], complaint: str) -> T:
    deadline, cause = time.monotonic() + 90, ""
    while time.monotonic() < deadline:
        try:
            if found := answer():
                return found
        except OSError as error:  # the run is not there yet
            cause = f": {error}"
        time.sleep(0.05)
    raise ServiceError(complaint + cause)
