"""`headway report`: a local run's report, as one HTML page."""

import argparse

from headway.cli.local import add_run_argument, local_journal
from headway.cli.terminal import command_for
from headway.core.places import write_private_file
from headway.core.runs import PAUSED
from headway.core.text import printable
from headway.journal.stories import load_story
from headway.report.page import render_page
from headway.report.verdict import verdict


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    add_output_argument(parser)


def add_output_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="supervisor_report.html", metavar="FILE", help="where to write (default: %(default)s)"
    )


def run(arguments: argparse.Namespace) -> int:
    story = load_story(local_journal(), arguments.run)
    note = ""
    if story.run.state == PAUSED:
        origin = story.run.halted_by or story.run.id
        note = f"To go on: {command_for('resume', origin)} · To end it: {command_for('stop', origin)}"
    write_private_file(arguments.output, render_page([story], note=note).encode())
    print(verdict(story).sentence)
    print(f"Report: {printable(arguments.output)}")
    return 0
