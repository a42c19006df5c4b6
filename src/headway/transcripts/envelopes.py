"""Takes the wrapping off a tool's output when the agent that wrapped it is not known, so by its form alone.

A wrapping often holds the only word of the exit status. It may also hold a clock or a running cost, which would make
every result a new one, and it stands where an error would be looked for: in the first and last lines.
"""

import json
import re

from headway.core.calls import ToolResult
from headway.signals.statuses import EXIT_CODE_FIELDS, OUTPUT_FIELDS, is_marked_failed
from headway.spend.fields import mapping, mappings
from headway.transcripts.fields import content_text, decoded, has_media, integer, text
from headway.transcripts.outputs import unwrap

_CODE = r"(?P<code>-?\d{1,5})"
_OPENINGS = (
    r"(?:OBSERVATION|Observation|EXECUTION RESULT of \[\w+\]|Execution logs):\s*",
    r"\[\w+(?: for .*)?\] Result:\s*",
    r"### Result\n",
    rf"<returncode>{_CODE}</returncode>\s*(?:<output>\n?)?",
    rf"<command>(?s:.*?)</command>\s*(?:<working_directory>.*\s*)?(?:<exit_?[cC]ode>{_CODE}</\w+>\s*)?<output>\n?",
    r"Command executed in terminal .*?(?:\n(?=Exit code)|\. (?=Exit code))",
    rf"Command (?:executed|failed)(?:[a-z (]*exit code {_CODE}\)?)?\.(?:\n|\Z)(?:Output:\n?)?",
    rf"(?i:exit[ _]?code):? {_CODE}(?: \(.*\))?(?:\n|\Z)\s*(?:(?:Command output|Code output|Output):\s*(?:```\w*\n)?)?",
)
# Each is a whole line.
_CLOSING = (
    r"\[(?:Current working directory|Python interpreter|Jupyter [\w ]+): .*\]"
    r"|\((?:Open file|Current directory): .*\)|bash-\$|[\w.-]+@[\w.-]+:\S* ?[#$]"
    r"|</output>|```|<cwd>.*</cwd>|Command completed\.|The previous shell command ended.*"
    r"|Now let's retry: take care.*"
    r"|\W{0,2}(?:<exit_?code>|(?:(?:the )?(?:command|process) (?:-?\d+ )?)?(?:(?:finished|completed|exited|failed)"
    rf" with (?:exit )?(?:code|status) )|(?:exit|return)[ _]?code: ){_CODE}(?:</\w+>|\W{{0,2}})"
)
_APPENDICES = ("environment_details", "system-reminder", "system_reminder")
_LINE_LENGTH = 500
_MOST_CLOSING_LINES = 12


def unwrap_any(stated: ToolResult) -> ToolResult | None:
    """What the record itself states of the exit status or of an error outweighs what the text says."""
    output = _without_appendices(stated.output)
    if output.startswith("Command: ") and "\nExit Code: " in output:
        found = unwrap("gemini", output)  # as Gemini CLI's forks have it too
    else:
        found = _from_fields(output) or _from_text(output)
    if found is None or stated.exit_code is not None:
        return found and stated._replace(output=found.output)
    # Many harnesses flag only their own faults, and not a command's.
    has_failed = bool(stated.is_error or found.is_error or found.exit_code)
    is_error = has_failed if has_failed or found.exit_code is not None else stated.is_error
    return ToolResult(found.output, found.exit_code, is_error, stated.is_opaque or found.is_opaque)


def _without_appendices(output: str) -> str:
    for tag in _APPENDICES:
        if output.rstrip().endswith(f"</{tag}>") and f"<{tag}>" in output:
            output = output.rpartition(f"<{tag}>")[0].rstrip("\n")
    return output


def _from_fields(output: str) -> ToolResult | None:
    """A result that was written down as JSON, whose escapes would hide its lines."""
    fields = mapping(decoded(output)) if output.startswith("{") else {}
    exit_code = next((code for name in EXIT_CODE_FIELDS if (code := integer(fields.get(name))) is not None), None)
    error = fields.get("error")
    has_failed = is_marked_failed(fields.get) or (bool(error) and exit_code is None)
    parts = fields.get("content")
    if any(part.get("type") in ("text", "image") for part in mappings(parts)):  # MCP
        return ToolResult(content_text(parts), None, has_failed, has_media(parts))
    streams = "\n".join(filter(None, (text(fields.get(name)) for name in (*OUTPUT_FIELDS, "error"))))
    has_output = any(isinstance(fields.get(name), str) for name in OUTPUT_FIELDS)
    if has_output and (exit_code is not None or "stdout" in fields):
        return ToolResult(streams, exit_code, has_failed)
    if has_failed or exit_code:
        # Beside an error such as "Bad request", it is the other fields that say which fault this is.
        lone_error = streams if len(fields) == 1 else ""
        return ToolResult(lone_error or text(json.dumps(fields, ensure_ascii=False)), exit_code, True)
    return None


def _from_text(output: str) -> ToolResult:
    codes = []
    for opening in _OPENINGS:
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
