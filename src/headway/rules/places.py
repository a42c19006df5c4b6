"""Tells a failure that has got to another place from one that has not, where both have the same signature.

For a compiler's message, what the edits in between did to the file decides. For a test, the statement that it stops at.
"""

from typing import Any

from headway.core.events import BY_LINE, Event
from headway.core.fingerprints import checksum
from headway.rules.memory import remember

_ERRORS = 16
_FILES = 32
_TESTS = 100
_LINES = 64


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
            # The edit was either below the line or above it.
            error["lines"] = sorted({*error["lines"], *(line + shift[1] - shift[0] for line in error["lines"])})
            del error["lines"][1:-_LINES]
        else:
            error["measured"] = False


def placed_failure(errors: dict[str, dict[str, Any]], event: Event) -> str:
    """The failure's fingerprint, with the line at which it was first seen in its present place."""
    error = errors.get(event.failure)
    place = event.line if error is None or _is_elsewhere(error, event) else error["place"]
    seen = {"place": place, "line": event.line, "code": event.code}
    reach = {"first": event.line, "last": event.line, "lines": [event.line], "edited": False, "measured": True}
    remember(errors, event.failure, seen | reach, _ERRORS)
    return f"{event.failure}:{place}"


def advanced_failure(first_stops: dict[str, str], event: Event) -> str:
    """The failure's fingerprint, with each test that no longer stops where it first did.

    The others add nothing, so that a subset or an output that was cut still shows the same failure.
    """
    moved = []
    for stop in event.stops:
        test = stop.partition(":")[0]
        remember(first_stops, test, first_stops.get(test, stop), _TESTS)
        if stop != first_stops[test]:
            moved.append(stop)
    return f"{event.failure}:{checksum(' '.join(sorted(moved)))}" if moved else event.failure


def forget_lines(first_stops: dict[str, str]) -> None:
    """After an edit of the tests, another line need not be another statement."""
    for test in [test for test, stop in first_stops.items() if BY_LINE in stop]:
        del first_stops[test]


def _is_elsewhere(error: dict[str, Any], event: Event) -> bool:
    if error["edited"] and error["measured"]:
        return event.line not in error["lines"] if event.rigid else not error["first"] <= event.line <= error["last"]
    # The line can have moved any distance, but it would still be the same code.
    return bool(event.line != error["line"] and event.code != error["code"])
