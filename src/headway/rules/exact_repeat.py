"""The same call gives the same result, with nothing changed in between."""

from typing import Any

from headway.core.events import BOOKKEEPING, INPUT, TOOL, WAIT, Event
from headway.rules.memory import extend, remember
from headway.rules.rule import Rule, Sighting
from headway.rules.work import Work

_CALLS = 32
_FORGET_AFTER = 15


class ExactRepeat(Rule):
    name = "exact_repeat"

    def __init__(self) -> None:
        self.repeats: dict[str, dict[str, Any]] = {}  # by call

    def observe(self, event: Event, work: Work) -> Sighting | None:
        if work.changed:
            self.repeats.clear()
        if event.type not in (TOOL, INPUT) or (event.kind == BOOKKEEPING and not work.moved) or event.transient:
            return None
        if work.is_news or work.waited:
            # Pressing "next" is the same call with the same answer each time, but what is read in between is new.
            self.repeats = {
                call: repeat for call, repeat in self.repeats.items() if repeat["failed"] and not work.waited
            }
        if event.kind in (WAIT, BOOKKEEPING) or not event.call or not event.result:
            return None

        repeat = self.repeats.get(event.call)
        if repeat is None or repeat["result"] != event.result or work.turns - repeat["turn"] > _FORGET_AFTER:
            repeat = {"result": event.result, "failed": event.failed, "count": 0, "turn": -1, "evidence": []}
        remember(self.repeats, event.call, repeat, _CALLS)
        if repeat["turn"] == work.turns:
            return None
        repeat.update(count=repeat["count"] + 1, turn=work.turns, evidence=extend(repeat["evidence"], event.seq))
        # Passing tests are run several times over to see whether they flake.
        patience = 1.5 if event.tests is not None and not event.failure else 1
        return Sighting(repeat["count"], repeat["evidence"], {}, patience, patience)
