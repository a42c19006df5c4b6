"""One failure comes back through varied attempts, whatever the tool."""

from typing import Any

from headway.core.events import EDIT, TOOL, WAIT, Event
from headway.rules.memory import extend, remember
from headway.rules.rule import Rule, Sighting
from headway.rules.work import Work

_FAILURES = 16
_CALLS = 16
# A failure that has stayed away for this many calls starts from nothing when it returns.
_FORGET_AFTER = 15


class SameError(Rule):
    name = "same_error"

    def __init__(self) -> None:
        self.stretches: dict[str, dict[str, Any]] = {}  # by failure

    def observe(self, event: Event, work: Work) -> Sighting | None:
        if work.progressed:
            self.stretches.clear()
        if event.type != TOOL or event.kind == WAIT or event.transient:
            return None
        if not event.failure:
            self._forget_solved(event)
            return None

        stretch = self.stretches.get(event.failure)
        if stretch is None or work.turns - stretch["turn"] > _FORGET_AFTER:
            stretch = {"count": 0, "turn": -1, "evidence": [], "calls": {}, "results": {}, "target": ""}
        remember(self.stretches, event.failure, stretch, _FAILURES)
        remember(stretch["calls"], event.call, 1, _CALLS)
        if stretch["turn"] == work.turns:
            return None
        remember(stretch["results"], event.result, 1, _CALLS)
        stretch.update(count=stretch["count"] + 1, turn=work.turns, evidence=extend(stretch["evidence"], event.seq))
        if event.kind == EDIT and event.target:
            stretch["target"] = event.target
            return Sighting(stretch["count"], stretch["evidence"], {"pattern": "edit"})
        # Mostly new output around the same error is diagnosis more often than not.
        is_probing = 2 * len(stretch["results"]) > stretch["count"]
        return Sighting(stretch["count"], stretch["evidence"], {"pattern": "error"}, 1, 1.5 if is_probing else 1)

    def _forget_solved(self, event: Event) -> None:
        """A failure is over once a call that had it succeeds, or an edit to its file applies."""
        for failure, stretch in list(self.stretches.items()):
            if event.call in stretch["calls"] or (event.changes and stretch["target"] == event.target != ""):
                del self.stretches[failure]
