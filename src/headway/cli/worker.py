"""`headway worker`."""

import argparse

from headway.core.errors import HeadwayError
from headway.core.text import counted
from headway.server import startup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--once", action="store_true", help="do what is due and end, with 1 if a message failed")
    parser.epilog = "`headway serve` has a worker inside. Any number may run on one database."


def run(arguments: argparse.Namespace) -> int:
    startup.setup()
    startup.migrate()

    from django.db import Error

    from headway.server.alerts import worker

    if not arguments.once:
        print("The worker is running. Ctrl-C ends it.", flush=True)
        for thread in worker.start():
            thread.join()
        return 0
    try:
        done = worker.work_once()
    except Error as error:
        raise HeadwayError(f"the service's database cannot be used: {error}") from None
    sent, silent = counted(done["sent"], "message"), counted(done["silent"], "run")
    print(f"{sent} sent, {done['undelivered']:,} not delivered, {silent} flagged as silent.")
    return 1 if done["undelivered"] else 0
