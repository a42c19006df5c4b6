"""Makes events."""

import json
import re

from headway.calls.intent import Intent
from headway.calls.navigation import is_step
from headway.calls.paths import is_test_file
from headway.calls.shifts import lines_written, shift
from headway.calls.tools import essential_arguments, is_question, read_tool
from headway.core.calls import ToolCall, ToolResult, Usage
from headway.core.events import BY_LINE, EDIT, INPUT, MODEL, READ, RUN, TESTS, TOOL, WAIT, Event, Tests
from headway.core.fingerprints import Fingerprinter
from headway.core.text import preview
from headway.signals.failures import find_failure, is_unnamed_absence
from headway.signals.normalise import ends, steady, without_ids
from headway.signals.signatures import Failure
from headway.signals.terminal import plain
from headway.signals.testresults import summarise
from headway.signals.testrunners import TestReport, read_console

_NAME_LENGTH = 100
_STATUS_LENGTH = 2_000
_NOT_YET = (
    r"(?i)(?:\A|\b(?:status|state|phase)\W{1,5}|\b(?:is|still) )\W{0,2}"
    r"(?:pending|running|queued|in.progress|processing|provisioning|building|deploying|starting|waiting|not ready)"
    r"(?:\W{0,4}\Z|[\"',]|\W{1,3}\d+%| *\n *\w+:)"
)
_PRIVATE_ARGUMENTS = ("prompt", "message", "code", "script", "source", "content", "text", "body", "reply")
_to_json = json.JSONEncoder(sort_keys=True, ensure_ascii=False, default=repr).encode


def tool_event(call: ToolCall, result: ToolResult, fingerprint: Fingerprinter) -> tuple[Event, TestReport | None]:
    """The event for a finished call, and the test report in its output if there is one."""
    intent = read_tool(call)
    arguments = _canonical(call, intent)
    is_file_text = intent.kind == READ and bool(intent.target)
    output = result.output if is_file_text else plain(result.output)
    report = read_console(output, intent.command, result.exit_code) if intent.kind in (RUN, WAIT) else None
    if report is not None:
        intent = intent._replace(kind=RUN)
    tests = summarise(report, intent.selection, fingerprint) if report else None
    shown = ends(output)
    failure = find_failure(intent, result, shown, _verdict(tests))
    if failure and not tests and is_unnamed_absence(failure, shown, call.name):
        failure = failure._replace(signature=f"{failure.signature}\n{_subject(call, intent)}")
    may_have_failed = not intent.hides_status and result.exit_code != 0 and result.is_error is not False
    if tests and _verdict(tests) is None and may_have_failed and not (failure and failure.certain):
        failure = Failure("the tests did not finish", "unfinished", certain=False)
    doubt = failure if failure is not None and not failure.certain else None
    failure = None if doubt else failure
    if intent.kind in (READ, RUN) and not (failure or tests or intent.changes) and _says_not_yet(intent, output):
        intent = intent._replace(kind=WAIT)

    if is_file_text and not failure:
        essence = output
    else:
        essence = without_ids(steady(shown)) if failure else steady(shown)
        if shown is not output:
            essence += str(output.count("\n"))
    # An edit with no arguments keeps what it does to itself, so two of them are never known to be the same.
    is_opaque = not call.arguments and intent.kind == EDIT
    # A command that edits and then runs something has made its edit, however the run ends.
    changes = intent.changes and (failure is None or (intent.kind == RUN and not intent.network))
    span = _lines_read(intent, output) if is_file_text and not failure else ()
    event = Event(
        TOOL,
        tool=preview(call.name, _NAME_LENGTH),
        kind=intent.kind,
        call="" if is_opaque else fingerprint(call.name, arguments),
        result="" if result.is_opaque else fingerprint(essence, str(result.exit_code or 0)),
        failure=fingerprint(failure.signature) if failure else "",
        masked=failure is not None and (result.exit_code == 0 or result.is_error is False) and not result.exit_code,
        doubt=fingerprint(doubt.signature) if doubt and not doubt.transient else "",
        transient=failure is not None and failure.transient,
        line=failure.line_number if failure else 0,
        code=fingerprint(failure.code) if failure and failure.code else "",
        rigid=failure is not None and failure.rigid,
        stops=_stops(report, shown, fingerprint) if report and failure else (),
        navigates=not (failure or result.exit_code) and is_step(call, intent),
        changes=changes,
        edits_tests=changes and is_test_file(intent.target),
        undoes=intent.undoes and failure is None,
        target=fingerprint(intent.target.removeprefix("./")) if intent.target else "",
        span=lines_written(call, intent) if changes else span,
        shift=shift(call, intent) if changes else (),
        before=fingerprint(intent.before) if intent.before else "",
        after=fingerprint(intent.after) if intent.before or intent.after else "",
        tests=tests,
        preview=preview(_describe(call, intent, arguments)),
        error=preview(said.line) if (said := failure or doubt) else "",
    )
    return event, report


def refused_event(call: ToolCall, rule: str, reason: str, fingerprint: Fingerprinter) -> Event:
    event, _ = tool_event(call, ToolResult(rule, is_error=True), fingerprint)
    refusal = fingerprint("refused", rule)
    error = preview(f"refused ({rule}): {reason}")
    return event._replace(kind=RUN, denied=True, failure=refusal, transient=False, changes=False, error=error)


def tests_event(report: TestReport, fingerprint: Fingerprinter, selection: str = "") -> Event:
    tests = summarise(report, selection, fingerprint)
    failure = fingerprint(tests.digest, report.cause) if tests.failed and report.cause else tests.digest
    return Event(TESTS, kind=RUN, failure=failure, tests=tests)


def model_event(model: str, usage: Usage, prompt: str | None, error: str, fingerprint: Fingerprinter) -> Event:
    return Event(
        MODEL,
        model=preview(model, _NAME_LENGTH),
        input_tokens=usage.input,
        output_tokens=usage.output,
        prompt="" if prompt is None else fingerprint(prompt),
        failure=fingerprint(error) if error else "",
        transient=bool(error),
        error=preview(error),
    )


def input_event(text: str, fingerprint: Fingerprinter) -> Event:
    return Event(INPUT, prompt=fingerprint(text))


def _subject(call: ToolCall, intent: Intent) -> str:
    """What a call is about. The other arguments of an action are only ways of trying it."""
    if intent.target:
        return intent.target
    if intent.kind != READ and not is_question(call.name):
        return intent.selection
    asked = {name: value for name, value in call.arguments.items() if name != "headers"}
    return _canonical(call._replace(arguments=asked), intent)


def _stops(report: TestReport, output: str, fingerprint: Fingerprinter) -> tuple[str, ...]:
    from headway.signals.testrunners.causes import stopping_places
    from headway.signals.testrunners.stops import stopping_lines

    statements, lines = stopping_places(report.runner, output), stopping_lines(report.runner, output)
    return (
        *(f"{fingerprint(test)}:{fingerprint(place)}" for test, place in statements.items()),
        *(f"{fingerprint(test)}:{BY_LINE}{fingerprint(place)}" for test, place in lines.items()),
    )


def _says_not_yet(intent: Intent, output: str) -> bool:
    """Whatever the tool is called, to ask about a job that is still going is to wait for it."""
    is_file_text = bool(intent.target) or (intent.shows_files and bool(intent.command))
    return not is_file_text and len(output) <= _STATUS_LENGTH and bool(re.search(_NOT_YET, output))


def _verdict(tests: Tests | None) -> bool | None:
    """Whether tests failed. A run that broke off before any did has no verdict."""
    return None if tests is None or (tests.partial and not tests.failed) else tests.failed > 0


def _canonical(call: ToolCall, intent: Intent) -> str:
    arguments = essential_arguments(call, intent)
    try:
        return _to_json(arguments)
    except (TypeError, ValueError):  # keys that cannot be sorted, or a value that holds itself
        return repr(arguments)


def _lines_read(intent: Intent, output: str) -> tuple[int, ...]:
    """Empty when the call does not say where it starts: some tools page through a file by themselves."""
    if len(intent.span) == 1:
        return (intent.span[0], intent.span[0] + output.count("\n"))
    return intent.span


def _describe(call: ToolCall, intent: Intent, arguments: str) -> str:
    if intent.command:
        # A here-document is the text of a file or a script.
        head, marker, rest = intent.command.partition("<<")
        return head + marker + rest.partition("\n")[0]
    if intent.target:
        return f"{intent.target}:{'-'.join(map(str, intent.span))}" if intent.span else intent.target
    # Code, prompts and the model's own notes are not kept.
    is_private = any(word in str(name).lower() for name in call.arguments for word in _PRIVATE_ARGUMENTS)
    return arguments if call.arguments and intent.kind in (READ, RUN, WAIT) and not is_private else ""
