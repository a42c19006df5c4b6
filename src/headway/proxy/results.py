"""Reads a tool's result from what an agent tells the model about it."""

import ast
import json
import re

from headway.core.calls import ToolCall, ToolResult
from headway.proxy.messages import Item
from headway.proxy.routes import GENERATE, MESSAGES
from headway.spend.fields import mapping, mappings
from headway.transcripts import unwrap
from headway.transcripts.envelopes import unwrap_any
from headway.transcripts.fields import content_text, text

# Each API's own coding agent wraps results in timings and process ids, which would make equal ones look different.
_HOSTS = {MESSAGES: "claude", GENERATE: "gemini"}
_ENVELOPES = ("result", "output", "content", "response", "return_value")
# Python's parser is slow, so a longer text is read as it stands.
_MAX_LITERAL_LENGTH = 200_000


def read_result(api: str, call: ToolCall, item: Item) -> ToolResult | None:
    """None when the user refused or interrupted the call."""
    value, is_opaque = item.value, False
    if isinstance(value, list):
        parts = mappings(value)
        if len(parts) == 1 and "outcome" in parts[0]:  # OpenAI's shell tool
            value = {**parts[0], **mapping(parts[0]["outcome"])}
        elif len(parts) == len(value) and all("type" in part for part in parts):
            # Two screenshots with one caption are not the same result.
            value, is_opaque = content_text(value), any("text" not in part for part in parts)
    if isinstance(value, str):
        value = _unquoted(value)
    while isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _ENVELOPES:
        [value] = value.values()
    result = unwrap(_HOSTS.get(api, "codex"), _as_text(value), item.is_error)
    if result is not None and result.exit_code is None:
        result = unwrap_any(call, result)
    return result._replace(is_opaque=True) if result and is_opaque else result


def _unquoted(content: str) -> object:
    """What an agent passed to `json.dumps` or `str`, whose escapes would hide every line of a test run."""
    try:
        if content.startswith('"'):
            return json.loads(content)
        if content.startswith('{"'):
            fields = json.loads(content)
            return fields if len(fields) == 1 else content
        if len(content) > _MAX_LITERAL_LENGTH or not re.match(r"\{'|\w{1,80}\(\w{1,80}=.*\)\Z", content):
            return content
        node = ast.parse(content, mode="eval").body
        if isinstance(node, ast.Call):  # as a CompletedProcess or a dataclass prints
            node = ast.Dict([ast.Constant(each.arg) for each in node.keywords], [each.value for each in node.keywords])
        return json.loads(json.dumps(ast.literal_eval(node), default=_bytes_as_text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return content


def _bytes_as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return text(value)
    return text(json.dumps(value, ensure_ascii=False, sort_keys=True))
