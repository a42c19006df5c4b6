"""`headway resume`."""

import argparse

from headway.cli.local import add_reason_argument, add_run_argument, local_journal
from headway.core.findings import BUDGET, CALL_CAP, DAILY_BUDGET
from headway.core.text import printable
from headway.journal import control


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    add_reason_argument(parser, "what the agent should know or do differently; it is passed on")
    parser.add_argument("--add-budget", type=float, metavar="USD", help="raise the budget that paused it by this much")
    parser.add_argument("--add-calls", type=int, metavar="N", help="raise its task's cap on model calls by this many")


def run(arguments: argparse.Namespace) -> int:
    resumed = control.resume(
        local_journal(), arguments.run, arguments.reason, arguments.add_budget, arguments.add_calls
    )
    print(f"Resumed {printable(resumed.id)}. An agent that is waiting goes on now; one that has exited must be rerun.")
    if resumed.halted_for in (BUDGET, DAILY_BUDGET) and not arguments.add_budget:
        print("Its budget was not raised, so it may pause again at once; --add-budget USD raises it.")
    if resumed.halted_for == CALL_CAP and not arguments.add_calls:
        print("Its call cap was not raised, so it will pause again at once; --add-calls N raises it.")
    return 0
