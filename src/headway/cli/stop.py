"""`headway stop`."""

import argparse

from headway.cli.local import add_reason_argument, add_run_argument, local_journal
from headway.core.text import printable
from headway.journal import control


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    add_reason_argument(parser, "why; the agent is told, and it is shown with the run")


def run(arguments: argparse.Namespace) -> int:
    stopped = control.stop(local_journal(), arguments.run, arguments.reason)
    print(f"Stopped {printable(stopped.id)}: it makes no further call, and cannot be resumed.")
    return 0
