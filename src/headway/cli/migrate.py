"""`headway migrate`."""

import argparse

from headway.server import startup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "`headway serve` does this when it starts. DATABASE_URL names the database."


def run(arguments: argparse.Namespace) -> int:
    startup.setup()
    startup.migrate()
    print("The database is up to date.")
    return 0
