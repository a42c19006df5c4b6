"""Takes the wrapping off a tool's output when the agent that wrapped it is not known, so by its form alone.

A wrapping often holds the only word of the exit status. It may also hold a clock or a running cost, which would make
every result a new one, and it stands where an error would be looked for: in the first and last lines.
"""

import re

from headway.calls.fields import integer
from headway.calls.tools import read_tool, runs_programs
from headway.core.calls import ToolCall, ToolResult
from headway.core.events import READ

_CODE = r"(?P<code>-?\d{1,5})"
_OPENINGS = (
    r"(?:OBSERVATION|Observation|EXECUTION RESULT of \[\w+\]|Execution logs):\s*",
    r"\[\w+(?: for .*)?\] Result:\s*",
    r"### Result\n",
    rf"<returncode>{_CODE}</returncode>\s*(?:<output>\n?)?",
    r"<command>(?s:.*?)</command>\s*(?:<working_directory>[^<]*</\w+>\s*)?"
    rf"(?:<exit_?[cC]ode>{_CODE}</\w+>\s*)?<output>\n?",
    r"Command executed in terminal .*?(?:\n(?=Exit code)|\. (?=Exit code))",
    rf"Command (?:executed|failed)(?:[a-z (]*exit code {_CODE}\)?)?\.(?:\n|\Z)(?:Output:\n?)?",
    rf"(?i:exit[ _]?code):? {_CODE}(?: \(.*\))?(?:\n|\Z)\s*(?:(?:Command output|Code output|Output):\s*(?:```\w*\n)?)?",
)
_ANY_OPENING = "|".join(_OPENINGS).replace("?P<code>", "")  # most output has none, and one look is quicker than many
# Each is a whole line.
_CLOSING = (
    r"\[(?:Current working directory|Python interpreter|Jupyter [\w ]+): .*\]"
    r"|\((?:Open file|Current directory): .*\)|bash-\$|[\w.-]+@[\w.-]+:\S* ?[#$]"
    r"|</output>|```|<cwd>.*</cwd>|Command completed\.|The previous shell command ended.*"
    r"|Now let's retry: take care.*"
    r"|\W{0,2}(?:<exit_?code>|(?:(?:the )?(?:command|process) (?:-?\d+ )?)?(?:(?:finished|completed|exited|failed)"
    rf" with (?:exit )?(?:code|status) )|(?:exit|return)[ _]?code: ){_CODE}(?:</\w+>|\W{{0,2}})"
)
_LABELS = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code")
_APPENDICES = ("environment_details", "system-reminder", "system_reminder")
_LINE_LENGTH = 500
_MOST_CLOSING_LINES = 12


def from_text(call: ToolCall, output: str) -> ToolResult:
    if output.startswith("Command: ") and "\nDirectory: " in output and "\nExit Code: " in output:
        return from_labels(output)
    found = _from_lines(output)
    return ToolResult(found.output) if found.exit_code and not _has_own_status(call) else found


def from_labels(output: str) -> ToolResult:
    """A command's result as Gemini CLI and its forks write it."""
    trailers = {}
    for name in _LABELS:
        before, _, last = output.rpartition("\n")
        if before and last.startswith(name + ": "):
            output, trailers[name] = before, last.removeprefix(name + ": ")
    if not trailers:
        return ToolResult(output)
    if output.startswith("Command: "):
        # Older versions repeat the command, and name every field even when it is empty.
        output = output.partition("\nDirectory: ")[2].partition("\n")[2].removesuffix("\nError: (none)")
        output = output.removeprefix("Stdout: ").removesuffix("\nStderr: (empty)")
    output = output.removeprefix("Output: ")
    killed = trailers.get("Signal", "(none)") not in ("(none)", "0")
    exit_code = integer(trailers.get("Exit Code", None if killed else 0))
    return ToolResult("" if output == "(empty)" else output, exit_code, killed or None)


def without_appendices(output: str) -> str:
    for tag in _APPENDICES if "</" in output else ():
        if output.rstrip().endswith(f"</{tag}>") and f"<{tag}>" in output:
            output = output.rpartition(f"<{tag}>")[0].rstrip("\n")
    return output


def _has_own_status(call: ToolCall) -> bool:
    """A log that was read, or a page that was found, may begin or end with the exit status of something else."""
    intent = read_tool(call)
    return intent.kind != READ and (bool(intent.command) or runs_programs(call.name))


def _from_lines(output: str) -> ToolResult:
    codes = []
    for opening in _OPENINGS if re.match(_ANY_OPENING, output) else ():
        if match := re.match(opening, output):
            output = output[match.end() :]
            codes.append(match.groupdict().get("code"))
    for _ in range(_MOST_CLOSING_LINES):
        before, _, last = output.rstrip().rpartition("\n")
        # A fence or a tag closes a wrapping only if one was opened.
        if len(last) > _LINE_LENGTH or (last == "```" and not codes):
            break
        if match := re.fullmatch(_CLOSING, last, re.IGNORECASE):
            output = before.rstrip("\n")
            codes.append(match["code"])
        else:
            output = output.rstrip().removesuffix("</output>") if codes else output
            break
    # -1 stands for a command that is still running.
    return ToolResult(output, next((int(code) for code in codes if code and code != "-1"), None))
