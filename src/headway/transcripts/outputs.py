"""Takes a host's wrapping off a tool's output, and reads the exit code and error flag from it.

Wrappers hold timings and process ids, which would make two equal results look different.
"""

from collections.abc import Callable

from headway.calls.fields import decoded, integer, text
from headway.core.calls import ToolResult
from headway.spend.fields import mapping

_CLAUDE_REFUSALS = (
    "The user doesn't want to proceed with this tool use",
    "The user doesn't want to take this action",
    "[Request interrupted by user",
    "[Tool call interrupted",
    "Interrupted by user",
)
_CODEX_HEADINGS = ("Chunk ID: ", "Wall time", "Original token count: ", "Total output lines: ", "Script completed")
_CODEX_EXIT_HEADINGS = ("Process exited with code ", "Exit code: ")
_CODEX_RUNNING_HEADINGS = ("Process running with session ID ", "Script running")
_CODEX_FAILURES = (
    "apply_patch verification failed",
    "patch rejected",
    "failed to parse function arguments",
    "failed in sandbox",
    "exec_command failed",
    "write_stdin failed",
    "execution error",
    "unsupported call",
)
_GEMINI_REFUSALS = ("[Operation Cancelled]", "Command was cancelled by user")
_PI_REFUSALS = ("Command aborted", "Operation aborted", "operation was aborted", "Skipped due to queued user message.")


def unwrap(host: str, output: str, is_error: bool | None = None) -> ToolResult | None:
    """The tool's own result; None when the user refused or interrupted the call, which is no failure of the tool.

    `host` is "claude", "codex", "gemini" or "pi", and `is_error` is the host's flag, if it gives one.
    """
    return _UNWRAPPERS[host](output, is_error)


def _result(output: str, exit_code: int | None, is_error: bool | None) -> ToolResult:
    return ToolResult(output, exit_code, is_error if exit_code is None else bool(is_error or exit_code))


def _claude(output: str, is_error: bool | None) -> ToolResult | None:
    while output.rstrip().endswith("</system-reminder>") and "<system-reminder>" in output:
        output = output.rpartition("<system-reminder>")[0].rstrip("\n")
    if is_error is False:
        return ToolResult(output, None, False)
    if output.startswith("<tool_use_error>"):
        output, is_error = output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>"), True
    first, _, rest = output.partition("\n")
    exit_code = integer(first.removeprefix("Exit code ")) if first.startswith("Exit code ") else None
    if exit_code is not None:
        output = rest
    return None if output.startswith(_CLAUDE_REFUSALS) else _result(output, exit_code, is_error)


def _codex(output: str, is_error: bool | None) -> ToolResult | None:
    if result := _codex_with_header(output, is_error) or _codex_in_json(output, is_error):
        return result
    last = output.rpartition("\n")[2]
    if output == "aborted" or (
        len(output) < 400 and (last.startswith("aborted by user") or "rejected by user" in last)
    ):
        return None
    return ToolResult(output, None, True if output.startswith(_CODEX_FAILURES) else is_error)


def _codex_with_header(output: str, is_error: bool | None) -> ToolResult | None:
    header, found, body = output.partition("\nOutput:")
    if not found or "Wall time" not in header:
        return None
    body, exit_code = body.removeprefix("\n"), None
    for line in header.split("\n"):
        if line.startswith(_CODEX_EXIT_HEADINGS):
            exit_code = integer(line.rpartition(" ")[2])
        elif line.startswith(_CODEX_RUNNING_HEADINGS):
            # Kept, since nothing else tells a command that is still running from one that printed nothing.
            body = f"{line}\n{body}"
        elif line.startswith("Script failed"):
            is_error = True
        elif not line.startswith(_CODEX_HEADINGS):
            return None
    # A code-mode script often prints a command's result object as it is.
    return (header.startswith("Script") and _codex_in_json(body.strip(), is_error)) or _result(
        body, exit_code, is_error
    )


def _codex_in_json(output: str, is_error: bool | None) -> ToolResult | None:
    fields = mapping(decoded(output)) if output.startswith(('{"output":', '{"chunk_id":')) else {}
    status = fields if "chunk_id" in fields else mapping(fields.get("metadata"))
    if "exit_code" not in status and "chunk_id" not in status:
        return None
    return _result(text(fields.get("output")), integer(status.get("exit_code")), is_error)


def _gemini(output: str, is_error: bool | None) -> ToolResult | None:
    if output.startswith("<untrusted_context>"):
        inside, closed, after = output.removeprefix("<untrusted_context>").rpartition("</untrusted_context>")
        output = (inside if closed else after).removeprefix("\n").removesuffix("\n")
    if output.startswith(_GEMINI_REFUSALS):
        return None
    if not output.startswith(("Output: ", "Command: ")):
        return ToolResult(output, None, is_error)
    from headway.calls.envelopes import from_labels

    found = from_labels(output)
    return _result(found.output, found.exit_code, found.is_error or is_error)


def _pi(output: str, is_error: bool | None) -> ToolResult | None:
    if is_error is False:
        return ToolResult(output, None, False)
    if output.endswith(_PI_REFUSALS):
        return None
    before, found, code = output.rpartition("Command exited with code ")
    exit_code = integer(code) if found else None
    return _result(output if exit_code is None else before.removesuffix("\n\n"), exit_code, is_error)


_UNWRAPPERS: dict[str, Callable[[str, bool | None], ToolResult | None]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "pi": _pi,
}
