"""`headway allow`: permits one refused call."""

import argparse
import time

from headway.cli.local import local_journal
from headway.cli.terminal import print_table
from headway.core.errors import InputError
from headway.core.text import printable
from headway.journal import grants

_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("code", metavar="CODE", nargs="?", help="from the refusal; leave it out to list the latest")
    parser.add_argument(
        "--minutes",
        type=float,
        default=grants.GRANT_MINUTES,
        metavar="N",
        help="how long the agent has to make the call (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    if not 0 < arguments.minutes <= 24 * 60:
        raise InputError(f"--minutes must be more than 0 and at most 1,440, not {arguments.minutes:g}")
    with local_journal().writing() as db:
        if arguments.code is None:
            rows = grants.latest(db)[:_LISTED]
        else:
            granted = grants.grant(db, arguments.code, arguments.minutes, time.time())
    if arguments.code is not None:
        print(f"Permitted once, within {arguments.minutes:g} minutes: {printable(granted.preview)}")
        print("Tell the agent to make exactly that call again.")
    elif rows:
        print_table(("CODE", "RUN", "RULE", "CALL"), rows)
    else:
        print("No refused call is waiting.")
    return 0
