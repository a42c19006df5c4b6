"""Decides whether a call failed, and finds the words that tell this failure from another."""

import re
from typing import NamedTuple

from headway.core.calls import ToolResult
from headway.core.events import BOOKKEEPING, EDIT, RUN
from headway.signals.intent import Intent
from headway.signals.normalise import steady_error

_LINE_LENGTH = 400
# Without an error flag, a read is taken as failed only if its whole answer is a short complaint.
_SHORT_ANSWER = 600

_COMPLAINT = (
    r"(?i)\W{0,3}(?:<tool_use_error>|(?:error|fatal|failed|failure|exception)\b(?![\w.(/-]| ?=|s?\W+(?:0|none|null)\b)"
    r"|[\w.]*(?:error|exception): |traceback \(most|(?:could not|cannot|unable to|permission denied)\b"
    r"|[\w./-]+: .*(?:no such file|not found|permission denied|is a directory|invalid option|syntax error))"
)
_FAILED_EDIT = r"(?i)\b(?:not found|no match|did not (?:match|apply|appear)|does not apply|failed|no replacement)"
_EXCEPTION = (
    r"(?:E {3,7}|Uncaught |Caused by: |Exception in thread \"[^\"]*\" |Unhandled exception\. )?"
    r"((?:[A-Za-z_][\w$]*\.)*(?:[A-Z]\w*)?(?:Error|Exception|Exit|Interrupt|NotFound|DoesNotExist)"
    r"(?: \[\w+\])?(?::.*|$))"
)
_DIAGNOSTIC = (
    r"(?:\S+: ?|\S+ - |npm |\[)?(?:fatal error|error|ERROR|Error|fatal|FATAL|panic|PHP Fatal error)"
    r"(?:\[\w+\]:| [A-Z]{1,4}\d+:|:|\] | code )"
    r"|npm ERR! |E: |thread '.*panicked at|make(?:\[\d+\])?: \*\*\*|\S+\.go:\d+:\d+: |Segmentation fault"
    r"|[\w./-]+: .*(?:No such file or directory|command not found|: not found|Permission denied|syntax error)"
    r"|\S*python[\d.]*: (?:No module named|can't open file)|\S+\.rb:\d+:in "
)
_ERROR_HINTS: tuple[str, ...] = (
    "rror",
    "RROR",
    "xception",
    "atal",
    "ATAL",
    "anic",
    "No ",
    "ound",
    "denied",
    "ERR",
    "E: ",
    "***",
)
_ERROR_HINTS += ("Exist", "Exit", "Interrupt", ".go:", ".rb:", "fault", "can't")
_HANG = (
    r"(?i)(?:command|process|execution|script|tests?)\b[^\n]{0,200}\btimed out|^\W*time-?out\W*$|TimeoutExpired"
    r"|has no new output after|Timeout ?[>(]|Exceeded timeout of"
)
_NETWORK = (
    r"(?i)rate.?limit|too many requests|service unavailable|bad gateway|gateway time-?out|overloaded|throttl"
    r"|temporar(?:y|ily) (?:failure|unavailable)|connection ?(?:reset|refused|aborted|timed out|error)"
    r"|\bE(?:CONNRESET|CONNREFUSED|TIMEDOUT|AI_AGAIN|NOTFOUND)\b|could ?n.t (?:resolve host|connect)"
    r"|failed to connect|name or service not known|network is unreachable|max retries exceeded|socket hang up"
    r"|(?:read|connect|api|pool|socket|request) ?time(?:d )?out|resource.?exhausted|remote ?disconnected|urlopen error"
    r"|(?:http\S*|status|code|error|returned|response)\W{1,4}(?:429|50[234]|529)\b|^\W*(?:429|50[234])\b"
)
_MISSING_FILE = (
    r"""No such file or directory[:,] (?:\w+ )?['"]([^'"]+)"""
    r"""|([^\s'"\u2018\u2019:]+)['"\u2019]?: (?:\[Errno 2\] )?No such file"""
)
_TIMEOUT_STATUSES = (124, 137)


class Failure(NamedTuple):
    line: str  # for people
    signature: str  # equal for the same failure
    transient: bool = False


def find_failure(intent: Intent, result: ToolResult, output: str, tests_failed: bool | None) -> Failure | None:
    """`output` is the result's text without colour. `tests_failed` is None unless it is a test runner's."""
    if intent.kind == BOOKKEEPING or (tests_failed is False and not result.exit_code):
        return None
    if result.exit_code == 1 and intent.answers_by_status and intent.kind != RUN and not _complaint(intent, output):
        return None
    stated = bool(result.is_error or result.exit_code or tests_failed)
    if intent.kind == RUN:
        failure = _run_failure(intent, result, output, stated)
    elif stated or (result.is_error is None and result.exit_code is None and _complaint(intent, output)):
        failure = _tool_failure(intent, result, output)
    else:
        return None
    if failure is None or tests_failed:
        return failure
    return failure._replace(transient=_is_transient(intent, failure.line))


def _complaint(intent: Intent, output: str) -> bool:
    first_line = output.lstrip()[:_LINE_LENGTH].partition("\n")[0]
    if intent.kind == EDIT:
        return bool(re.match(_COMPLAINT, first_line) or (len(first_line) < 200 and re.search(_FAILED_EDIT, first_line)))
    return len(output) <= _SHORT_ANSWER and bool(re.match(_COMPLAINT, first_line))


def _tool_failure(intent: Intent, result: ToolResult, output: str) -> Failure:
    """A failed read, edit or wait. The complaint comes first; what follows it may quote the file."""
    lines = _lines(output)
    if intent.command:
        # Of a chain of reads only one has failed, and the text of the others' files is no part of that.
        lines = [line for line in lines if re.match(_COMPLAINT, line)] or lines[-1:] * (not intent.shows_files)
    if not lines:
        return _silent_failure(intent, result)
    line = " ".join(lines[:2]) if lines[0].endswith(":") else lines[0]
    if intent.kind == EDIT and intent.target:
        # However it is spelled, this is one failure: an edit to this file that does not apply.
        return Failure(line, f"edit {intent.target}")
    return _failure(line, intent.target)


def _run_failure(intent: Intent, result: ToolResult, output: str, stated: bool) -> Failure | None:
    lines = _lines(output)
    if result.exit_code in _TIMEOUT_STATUSES or (
        result.exit_code != 0 and lines and "t" in lines[-1].lower() and re.search(_HANG, lines[-1])
    ):
        return Failure("timed out", "hang")
    # A pipe or a later command hides the status, so the text is read too, unless it may be a file's.
    hidden = result.exit_code is None or any(mark in intent.command for mark in "|;") or "Traceback (most" in output
    if not stated and (intent.shows_files or not hidden):
        return None
    if found := _exception(lines) or _diagnostics(lines):
        return found
    if not lines:
        return _silent_failure(intent, result) if stated else None
    if stated:
        return _failure(lines[-1], "\n".join(map(steady_error, lines[-3:-1])))
    return _failure(lines[0]) if not intent.command and _complaint(intent, output) else None


def _exception(lines: list[str]) -> Failure | None:
    """The last exception, with the statement that raised it where the trace shows one."""
    for index in range(len(lines) - 1, -1, -1):
        line = lines[index]
        if line.startswith("E   ") and not lines[index - 1].startswith("E "):
            message = line[1:].strip()  # the first line of a pytest failure
            if "rror" not in message and (whole := _exception_in_block(lines, index)):
                message = whole
        elif not line.startswith("E ") and _hints_at_error(line) and (match := re.match(_EXCEPTION, line.strip())):
            message = match[1]
        else:
            continue
        statement = _statement(lines, index)
        if message.startswith(("assert", "AssertionError")) and statement:
            # The same assertion, whatever wrong value it is given this time.
            return Failure(message, f"assertion {statement}")
        says_little = len(message.partition(":")[2].strip()) < 3 or message.startswith(("SyntaxError", "Indentation"))
        return _failure(
            message, statement or " ".join(map(steady_error, lines[index + 1 : index + 4])) if says_little else ""
        )
    return None


def _exception_in_block(lines: list[str], index: int) -> str:
    """pytest puts a syntax error's source before its name."""
    for line in lines[index : index + 6]:
        if line.startswith("E   ") and (match := re.match(_EXCEPTION, line)):
            return match[1]
    return ""


def _statement(lines: list[str], index: int) -> str:
    for back in range(index - 1, max(index - 6, -1), -1):
        if lines[back].startswith(">  "):
            return lines[back][1:].strip()
        if back + 1 < index and (lines[back].startswith('  File "') or re.match(r"\S+\.py:\d+: in ", lines[back])):
            return lines[back + 1].strip()
    return ""


def _diagnostics(lines: list[str]) -> Failure | None:
    """Compilers and shells. One error fewer is another failure, so all of them make the signature."""
    found = [line.strip() for line in lines if _hints_at_error(line) and re.match(_DIAGNOSTIC, line.strip())]
    if not found:
        return None
    if len(found) == 1:
        return _failure(found[0])
    return Failure(found[0], "\n".join(sorted(map(steady_error, found[:100]))) + f"\n{len(found)}")


def _failure(line: str, context: str = "") -> Failure:
    if "o such file" in line and (match := re.search(_MISSING_FILE, line, re.IGNORECASE)):
        # Each program words this its own way.
        return Failure(line, f"missing {steady_error(match[1] or match[2]).removeprefix('./')}")
    return Failure(line, f"{steady_error(line)}\n{context}")


def _silent_failure(intent: Intent, result: ToolResult) -> Failure:
    """With no message to go by, only the same command fails in the same way."""
    line = f"exit status {result.exit_code}" if result.exit_code else "failed without a message"
    return Failure(line, f"{line}\n{intent.command or intent.selection or intent.target}")


def _is_transient(intent: Intent, line: str) -> bool:
    return bool(re.search(_NETWORK, line) or (intent.network and re.search(r"(?i)time(?:d[ _])?-?out|deadline", line)))


def _hints_at_error(line: str) -> bool:
    return any(hint in line for hint in _ERROR_HINTS)


def _lines(output: str) -> list[str]:
    return [line[:_LINE_LENGTH].rstrip() for line in output.split("\n") if line and not line.isspace()]
