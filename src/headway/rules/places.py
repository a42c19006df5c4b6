"""Tells a compiler's message at the next place in a file from an error that edits have only moved.

A signature has no line number, so both have the same one. What the edits in between did to the file decides.
"""

from typing import Any

from headway.core.events import Event
from headway.rules.memory import remember

_ERRORS = 16
_FILES = 32


def note_edit(errors: dict[str, dict[str, Any]], lengths: dict[str, int], event: Event) -> None:
    """Widen the range of lines that each error can have been moved to."""
    shift, length = event.shift, lengths.pop(event.target, None)
    if len(event.span) == 2:
        remember(lengths, event.target, event.span[1], _FILES)
        if length is not None:
            shift = (max(length - event.span[1], 0), max(event.span[1] - length, 0))
    for error in errors.values():
        error["edited"] = True
        if len(shift) == 2:
            error.update(first=error["first"] - shift[0], last=error["last"] + shift[1])
        else:
            error["measured"] = False


def placed_failure(errors: dict[str, dict[str, Any]], event: Event) -> str:
    """The failure's fingerprint, with the line at which it was first seen in its present place."""
    error = errors.get(event.failure)
    place = event.line if error is None or _is_elsewhere(error, event) else error["place"]
    seen = {"place": place, "line": event.line, "code": event.code}
    reach = {"first": event.line, "last": event.line, "edited": False, "measured": True}
    remember(errors, event.failure, seen | reach, _ERRORS)
    return f"{event.failure}:{place}"


def _is_elsewhere(error: dict[str, Any], event: Event) -> bool:
    if error["edited"] and error["measured"]:
        return not error["first"] <= event.line <= error["last"]
    # The line can have moved any distance, but it would still be the same code.
    return bool(event.line != error["line"] and event.code != error["code"])
