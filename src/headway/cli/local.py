"""What the commands that act on this machine's runs have in common."""

import argparse

from headway.cli.terminal import complain
from headway.core.places import state_folder
from headway.journal import Journal
from headway.sync import notice_silence


def local_journal() -> Journal:
    return Journal(state_folder())


def journal_to_show() -> Journal:
    """The journal, with silent runs flagged: there may be no notifier to have done it."""
    journal = local_journal()
    existed = journal.exists()
    notice_silence(journal)
    if existed and not journal.exists():
        complain(f"the journal is damaged; it was kept as {journal.path}.damaged-*, and a new one begins")
    return journal


def add_run_argument(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument("run", metavar="RUN", nargs=None if required else "?", help="a run's id, or the start of it")


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_reason_argument(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("-m", "--reason", default="", metavar="TEXT", help=purpose)
