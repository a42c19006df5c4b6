"""Reads a tool's result, for every front door. A value says the same as an object, as JSON text and as a repr."""

import json
import re
from typing import Any

from headway.calls.envelopes import from_text, without_appendices
from headway.calls.fields import content_text, has_media, integer, text
from headway.calls.literals import written_value
from headway.calls.tools import read_tool, runs_programs
from headway.core.calls import ToolCall, ToolResult
from headway.core.events import READ

_Fields = dict[str, Any]

_EXIT_CODES = ("returncode", "return_code", "exit_code", "exitCode", "exit_status")
_OUTPUTS = ("stdout", "stderr", "output")
_HTTP_STATUSES = ("status_code", "statusCode")
_HTTP_BODIES = ("text", "body", "message", "detail")
_ERROR_FLAGS, _SUCCESS_FLAGS = ("is_error", "isError"), ("ok", "success")
_MARKS = (*_ERROR_FLAGS, *_SUCCESS_FLAGS, "status", "error")
# A record with one of these is a framework's message to the model, which holds the result.
_CALL_IDS = ("tool_call_id", "toolCallId", "tool_use_id")
# The fields by which a result says how the call went.
TELLING_FIELDS = (*_EXIT_CODES, *_OUTPUTS, *_HTTP_STATUSES, *_MARKS, *_CALL_IDS)
# Alone in a record, each of these only holds the result.
_HOLDERS = ("result", "output", "content", "response", "return_value", "messages")
_MCP_FIELDS = ("content", "_meta", "meta", "resultType", "result_type", *_ERROR_FLAGS)
_MOST_WRAPPINGS = 8
_ABOUT_A_FILE = r"(?i)\bfile|director|permission|ENOENT"
_LONGEST_COMPLAINT, _HTTP_BODY_LENGTH = 600, 300
_NOTHING_STATED = ToolResult()


def read_result(call: ToolCall, value: object, stated: ToolResult = _NOTHING_STATED) -> ToolResult:
    """`value` is in JSON's types. `stated` is what the source says of it, where an exit code outweighs the value."""
    if value is None:
        return stated._replace(is_opaque=True)
    if type(value) is int and -64 <= value < 65_536 and runs_programs(call.name):
        found = ToolResult(exit_code=value)
    else:
        found = _read(call, value, _MOST_WRAPPINGS)
    if stated.exit_code is not None:
        return stated._replace(output=found.output)
    # Many harnesses flag only their own faults, and not a command's.
    if stated.is_error or found.is_error or found.exit_code:
        is_error: bool | None = True
    else:
        is_error = False if found.exit_code == 0 or found.is_error is False else stated.is_error
    return ToolResult(found.output, found.exit_code, is_error, stated.is_opaque or found.is_opaque)


def read_part(call: ToolCall, fields: _Fields) -> ToolResult:
    """For a value of which only the `TELLING_FIELDS` can be read. The rest matters unless these say it all."""
    found = read_result(call, fields)
    says_all = found.is_error or found.exit_code is not None or _is_message(fields)
    return found if says_all else found._replace(is_opaque=True)


def exit_code_in(fields: Any) -> int | None:
    return _number(fields, _EXIT_CODES)


def _read(call: ToolCall, value: object, depth: int) -> ToolResult:
    if isinstance(value, str):
        return _from_string(call, text(value), depth)
    if isinstance(value, dict) and depth:
        return _from_record(call, value, depth)
    if isinstance(value, list) and value and depth:
        return _from_list(call, value, depth)
    return ToolResult() if value is None else _data(value)


def _from_string(call: ToolCall, output: str, depth: int) -> ToolResult:
    output = without_appendices(output)
    if not depth or (value := written_value(output)) is None:
        return from_text(call, output)
    found, intent = _read(call, value, depth - 1), read_tool(call)
    if intent.kind != READ or not (intent.target or (intent.command and intent.shows_files)):
        return found
    if isinstance(value, dict) and (found.is_error or found.exit_code) and not _is_wrapping(value):
        is_own = _is_complaint(output, intent.target) or (list(value) == ["error"] and "json" not in intent.target)
        return found if is_own else ToolResult(output, is_error=False)
    # A file's lines are kept, since it is by them that reading it again is noticed.
    return found._replace(output=output) if found == _data(value) else found


def _is_complaint(output: str, path: str) -> bool:
    """A file may hold a record of any failure. The tool's own is about the file."""
    return len(output) <= _LONGEST_COMPLAINT and bool((path and path in output) or re.search(_ABOUT_A_FILE, output))


def _from_list(call: ToolCall, items: list[object], depth: int) -> ToolResult:
    if _is_content(items):
        found = _read(call, content_text(items), depth - 1)
        return found._replace(is_opaque=found.is_opaque or has_media(items))
    if all(map(_is_message, items)):
        each = [_read(call, item, depth - 1) for item in items]
        output, has_failed = "\n".join(one.output for one in each), any(one.is_error or one.exit_code for one in each)
        return ToolResult(output, None, has_failed, any(one.is_opaque for one in each)) if each[1:] else each[0]
    if len(items) in (2, 3) and runs_programs(call.name):
        codes, streams = [item for item in items if type(item) is int], [item for item in items if type(item) is str]
        if len(codes) == 1 and len(streams) == len(items) - 1:
            return ToolResult(text("\n".join(filter(None, streams))), codes[0])
    return _data(items)


def _from_record(call: ToolCall, fields: _Fields, depth: int) -> ToolResult:
    # LangChain dumps a message under one of these, beside the name of its class.
    fields = next((fields[name] for name in ("data", "kwargs") if _is_message(fields.get(name))), fields)
    is_marked = _is_marked_failed(fields)
    if _is_wrapping(fields):
        found = _read(call, next(fields[name] for name in _HOLDERS if name in fields), depth - 1)
        return found._replace(is_error=True) if is_marked else found
    exit_code, error = exit_code_in(fields), fields.get("error")
    # A number by that name is a measurement.
    has_error = error is True or (bool(error) and isinstance(error, str | dict | list))
    has_failed = is_marked or (has_error and exit_code is None)
    if any(isinstance(fields.get(name), str) for name in _OUTPUTS) and (exit_code is not None or "stdout" in fields):
        streams = (_stream(fields.get(name)) for name in (*_OUTPUTS, "error"))
        return ToolResult("\n".join(filter(None, streams)), exit_code, has_failed)
    if (status := _number(fields, _HTTP_STATUSES) or 0) == 404:
        # Without its body, this reads as an answer about one thing, and not as one fault that many calls share.
        return ToolResult("HTTP 404", is_error=True)
    if 400 <= status < 600 and not has_error:
        body = next(filter(None, (_stream(fields.get(name)) for name in _HTTP_BODIES)), "")
        return ToolResult(f"HTTP {status} {body[:_HTTP_BODY_LENGTH]}", is_error=True)
    if not has_failed and exit_code is None:
        return _data(fields)
    # Beside an error such as "Bad request", it is the other fields that say which fault this is.
    given = {name: value for name, value in fields.items() if value is not None}
    output = (text(error) if len(given) == 1 else "") or _dumped(given)
    # With no output captured, one success cannot be told from another.
    return ToolResult(output, exit_code, has_failed, not (has_failed or exit_code or any(map(fields.get, _OUTPUTS))))


def _is_marked_failed(fields: _Fields) -> bool:
    return (
        any(fields.get(name) is True for name in _ERROR_FLAGS)
        or any(fields.get(name) is False for name in _SUCCESS_FLAGS)
        or fields.get("status") == "error"
    )


def _is_wrapping(fields: _Fields) -> bool:
    """Other records have `content` too. To drop what else they hold would make different results equal."""
    if _is_message(fields) or (len(fields) == 1 and next(iter(fields)) in _HOLDERS):
        return True
    others = (value for name, value in fields.items() if name not in _MCP_FIELDS)
    return _is_content(fields.get("content")) and not any(others)


def _is_message(value: object) -> bool:
    return isinstance(value, dict) and _names_its_call(value) and any(name in value for name in _HOLDERS)


def _names_its_call(fields: _Fields) -> bool:
    return any(name in fields for name in _CALL_IDS) or ("call_id" in fields and "call" in text(fields.get("type")))


def _is_content(value: object) -> bool:
    """Whether this is a list of parts for a model to see."""
    parts = value if isinstance(value, list) else []
    return bool(parts) and all(
        isinstance(part, dict) and (("text" in text(part.get("type")) and "text" in part) or has_media([part]))
        for part in parts
    )


def _number(fields: _Fields, names: tuple[str, ...]) -> int | None:
    return next((number for name in names if name in fields and (number := integer(fields[name])) is not None), None)


def _stream(value: object) -> str:
    return _dumped(value) if value and isinstance(value, dict | list) else text(value)


def _data(value: object) -> ToolResult:
    """Its fields would have said if it had failed, so its words are not searched for an error."""
    return ToolResult(_dumped(value), is_error=False)


def _dumped(value: object) -> str:
    try:
        written = json.dumps(value, ensure_ascii=False)
        if any(name in written for name in _CALL_IDS):
            written = json.dumps(json.loads(written, object_hook=_without_ids), ensure_ascii=False)
    except RecursionError:
        return "…"
    return text(written)


def _without_ids(fields: _Fields) -> _Fields:
    """A message's ids are new for each call, and would keep any two results from being equal."""
    left_out = ("id", "call_id", *_CALL_IDS) if _names_its_call(fields) else ()
    return {name: value for name, value in fields.items() if name not in left_out}
