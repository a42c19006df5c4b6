"""`headway show`: a run's findings, each with the steps that it rests on."""

import argparse
import time

from headway.cli.local import add_json_argument, add_run_argument, journal_to_show
from headway.cli.records import finding_record, run_record
from headway.cli.terminal import command_for, print_json, print_table
from headway.core.events import INPUT, MODEL, Event
from headway.core.findings import Finding
from headway.core.money import dollars
from headway.core.runs import PAUSED
from headway.core.text import counted, printable, shorten
from headway.journal.stories import load_story
from headway.report.sentences import cost_text, reason, test_names, what_was_done
from headway.report.story import Story

_LATEST_FINDINGS, _LATEST_STEPS = 5, 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    parser.add_argument("--all", action="store_true", help="show every finding and all its evidence, not the latest")
    add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    story = load_story(journal_to_show(), arguments.run)
    if arguments.json:
        print_json(_record(story))
        return 0
    _print_heading(story)
    for member in story.family():
        if member is not story and member.findings:
            print(f"\nSub-agent {printable(member.run.id)}: {printable(member.run.title)}")
        shown = member.findings if arguments.all else member.findings[-_LATEST_FINDINGS:]
        if len(shown) < len(member.findings):
            print(f"\n{counted(len(member.findings) - len(shown), 'earlier finding')} left out; --all shows them.")
        for finding in shown:
            _print_finding(member, finding, arguments.all)
    if not any(member.findings for member in story.family()):
        print("\nNo rule found anything.")
    if story.run.state == PAUSED:
        origin = story.run.halted_by or story.run.id
        print(f'\nTo go on: {command_for("resume", origin)} --reason "what the agent should do differently"')
        print(f"To end it: {command_for('stop', origin)}")
    return 0


def _record(story: Story) -> dict[str, object]:
    findings = [finding_record(story, finding) | {"enforced": finding.enforced} for finding in story.findings]
    return run_record(story.run) | {"findings": findings, "children": [_record(child) for child in story.children]}


def _print_heading(story: Story) -> None:
    shown, family = story.run, [member.run for member in story.family()]
    print(printable(shown.title))
    print(f"Run {printable(shown.id)} is {shown.shown_state(time.time())}, in {shown.mode} mode.")
    if shown.reason:
        print(printable(shown.reason))
    facts = [
        counted(sum(member.tool_calls for member in family), "tool call"),
        counted(sum(member.model_calls for member in family), "model call"),
    ]
    if story.children:
        facts.append(counted(len(family) - 1, "sub-agent"))
    if cost_text(*family) != "-":
        facts.append(f"cost {cost_text(*family)}")
    print(", ".join(facts) + ".")


def _print_finding(story: Story, finding: Finding, whole: bool) -> None:
    evidence = story.evidence(finding)
    spent = f"; {dollars(finding.spent)} spent since the stretch began" if finding.spent else ""
    print(f"\nStep {finding.step}: {what_was_done(finding)} ({finding.rule}{spent})")
    print(f"  {printable(reason(finding, evidence))}")
    steps = [event for event in evidence if event.step]
    rows = [(f"step {event.step}", *_describe(event)) for event in (steps if whole else steps[-_LATEST_STEPS:])]
    if len(rows) < len(steps):
        print(f"    ({counted(len(steps) - len(rows), 'earlier step')}, from step {steps[0].step})")
    print_table((), rows, indent="    ")


def _describe(event: Event) -> tuple[str, str]:
    """What was done, and what came of it."""
    if event.type == MODEL:
        return f"model {event.model}", f"{event.input_tokens:,} tokens in, {event.output_tokens:,} out"
    if event.type == INPUT:
        return "input", ""
    done = shorten(f"{event.tool or 'tests'} {event.preview}", 60)
    if event.tests is not None:
        counts = f"{event.tests.failed:,} failed, {event.tests.passed:,} passed"
        return done, f"{counts}: {test_names(event.tests.failing)}" if event.tests.failing else counts
    return done, shorten(event.error, 100) or ("failed" if event.failure else "ok")
