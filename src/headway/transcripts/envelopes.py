"""Takes the wrapping off a tool's output when the agent that wrapped it is not known, so by its form alone.

A wrapping often holds the only word of the exit status. It may also hold a clock or a running cost, which would make
every result a new one, and it stands where an error would be looked for: in the first and last lines.
"""

import json
import re
from collections.abc import Mapping

from headway.calls.statuses import EXIT_CODE_FIELDS, OUTPUT_FIELDS, is_marked_failed
from headway.calls.tools import read_tool, runs_programs
from headway.core.calls import ToolCall, ToolResult
from headway.core.events import READ
from headway.spend.fields import mapping, mappings
from headway.transcripts.fields import content_text, decoded, has_media, integer, text
from headway.transcripts.outputs import unwrap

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


def unwrap_any(call: ToolCall, stated: ToolResult) -> ToolResult | None:
    """What the record itself states of the exit status or of an error outweighs what the text says."""
    output = _without_appendices(stated.output)
    if output.startswith("Command: ") and "\nDirectory: " in output and "\nExit Code: " in output:
        found = unwrap("gemini", output)  # as Gemini CLI's forks have it too
    elif (found := _from_fields(output)) is None:
        found = _from_text(output)
        if found.exit_code and not _has_own_status(call):
            found = ToolResult(found.output)
    if found is None or stated.exit_code is not None:
        return found and stated._replace(output=found.output)
    # Many harnesses flag only their own faults, and not a command's.
    has_failed = bool(stated.is_error or found.is_error or found.exit_code)
    is_error = has_failed if has_failed or found.exit_code is not None else stated.is_error
    return ToolResult(found.output, found.exit_code, is_error, stated.is_opaque or found.is_opaque)


def _has_own_status(call: ToolCall) -> bool:
    """A log that was read, or a page that was found, may begin or end with the exit status of something else."""
    intent = read_tool(call)
    return intent.kind != READ and (bool(intent.command) or runs_programs(call.name))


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
    if _is_mcp_text(fields):
        return ToolResult(content_text(fields["content"]), None, has_failed, has_media(fields["content"]))
    streams = "\n".join(filter(None, (_stream(fields.get(name)) for name in (*OUTPUT_FIELDS, "error"))))
    has_output = any(isinstance(fields.get(name), str) for name in OUTPUT_FIELDS)
    if has_output and (exit_code is not None or "stdout" in fields):
        return ToolResult(streams, exit_code, has_failed)
    if has_failed or exit_code:
        # Beside an error such as "Bad request", it is the other fields that say which fault this is.
        lone_error = text(error) if len(fields) == 1 else ""
        return ToolResult(lone_error or _stream(fields), exit_code, True)
    return None


def _is_mcp_text(fields: Mapping[str, object]) -> bool:
    """Other records have `content` too. To drop what else they hold would make different results equal."""
    kinds = [part.get("type") for part in mappings(fields.get("content"))]
    has_more = any(value for name, value in fields.items() if name not in ("content", "isError", "is_error", "_meta"))
    return bool(kinds) and all(kind in ("text", "image") for kind in kinds) and not has_more


def _stream(value: object) -> str:
    return text(json.dumps(value, ensure_ascii=False) if value and isinstance(value, dict | list) else value)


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
