"""What a run hears of its sub-agents: whether each brought anything back, and how long a chain of them has grown."""

import json
from sqlite3 import Connection

from headway.core.events import BOOKKEEPING, CHILD, MODEL, READ, TOOL, WAIT, Cause, Event, Novelty
from headway.core.runs import FAILED, Run
from headway.journal import log, runs
from headway.signals.novelty import Text

_EVENTS_READ = 400
_CHAIN = "chain"  # a note: the run that a chain began at, its length, and what its links have found
_FINDS_KEPT = 200
_SHORTEST_CHAIN = 2  # a sub-agent that only hands out work is usual


def at_end(db: Connection, child: Run, now: float) -> tuple[Event, Text] | None:
    """The event for its parent, and what it found, as words for the parent's memory. None if that cannot be known."""
    events = list(log.events(db, child.id, last=_EVENTS_READ))
    finds = _finds(events)
    if child.state != FAILED and not any(event.type in (TOOL, CHILD) for event in events):
        # It worked in words alone, or through calls that Headway did not see.
        replies = [event.result.digest for event in events if event.type == MODEL and not event.result.failure]
        if child.outcome or not all(replies):
            return None
        finds = replies
    error = next((event.error for event in reversed(events) if event.error), "")
    event = Event(CHILD, at=now, seconds=max(round(now - child.started_at, 3), 0), preview=child.title, error=error)
    return event, Text("", wording=" ".join(finds))


def at_start(db: Connection, child: Run, now: float) -> tuple[str, Event] | None:
    """If its parent is a sub-agent that has found nothing new: the run that began the chain, and the event for that."""
    if child.parent_id is None:
        return None
    above = json.loads(runs.get_note(db, child.parent_id, _CHAIN) or "null")
    finds = _finds(list(log.events(db, child.parent_id, last=_EVENTS_READ))) if above else []
    origin, depth, known = above or (child.parent_id, 0, [])
    if not set(finds) <= set(known):
        depth, known = 0, [*known, *finds][-_FINDS_KEPT:]
    runs.set_note(db, child.id, _CHAIN, json.dumps([origin, depth + 1, known]))
    if depth < _SHORTEST_CHAIN:
        return None
    return origin, Event(CHILD, at=now, preview=child.title, new=Novelty(call=0), cause=Cause(depth=depth))


def _finds(events: list[Event]) -> list[str]:
    """What it read, and what it did, as fingerprints. A step whose result cannot be seen may have found anything."""
    return [
        (
            event.result.digest
            if event.call.kind == READ
            else event.result.digest and event.call.digest + event.result.digest
        )
        or str(event.seq)
        for event in events
        if (event.type == CHILD and event.new.call)
        or (event.type == TOOL and event.call.kind not in (WAIT, BOOKKEEPING) and not _came_to_nothing(event))
    ]


def _came_to_nothing(event: Event) -> bool:
    """Failing tests are an answer, and an error is none."""
    return event.result.empty or (bool(event.result.failure) and event.tests is None)
