"""`headway resume`."""

import argparse

from headway.cli.local import add_reason_argument, add_run_argument, local_journal
from headway.core.text import printable
from headway.journal import control


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    add_reason_argument(parser, "what the agent should know or do differently; it is passed on")


def run(arguments: argparse.Namespace) -> int:
    resumed = control.resume(local_journal(), arguments.run, arguments.reason)
    print(f"Resumed {printable(resumed.id)}. An agent that is waiting goes on now; one that has exited must be rerun.")
    return 0
