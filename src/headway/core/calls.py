"""What front doors hand to the Supervisor: raw calls and results, before they become events."""

from collections.abc import Mapping
from typing import NamedTuple

# Of a longer reply, only the end is kept.
REPLY_LENGTH = 200_000


class ToolCall(NamedTuple):
    name: str
    arguments: Mapping[str, object]


class ToolResult(NamedTuple):
    output: str = ""
    exit_code: int | None = None
    # None when the source does not say; the output is then read for signs of failure.
    is_error: bool | None = None
    # The real result cannot be seen (a stream, a handle), so it is never taken to equal another.
    is_opaque: bool = False


class Usage(NamedTuple):
    """Tokens of one model call. `input` and `output` are totals; the fields after them say what those hold."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    # The part of `cache_write` that is kept for the provider's longer, dearer term.
    cache_write_long: int = 0
    reasoning: int = 0
    web_searches: int = 0
    # "batch", "flex", "priority", "fast" and the like; empty for standard service.
    service_tier: str = ""
