"""Several tool errors in a row, of any kind but failing tests and the network's."""

from headway.core.events import BOOKKEEPING, TOOL, WAIT, Event
from headway.rules.memory import extend
from headway.rules.rule import Rule, Sighting
from headway.rules.work import Work


class ErrorStreak(Rule):
    name = "error_streak"

    def __init__(self) -> None:
        self.count = 0
        self.turn = -1
        self.evidence: list[int] = []

    def observe(self, event: Event, work: Work) -> Sighting | None:
        if event.type != TOOL or event.kind in (WAIT, BOOKKEEPING) or event.transient or event.masked:
            return None
        if not event.failure or event.tests is not None:
            self.count, self.evidence = 0, []
            return None
        if self.turn == work.turns:
            return None
        self.count, self.turn, self.evidence = self.count + 1, work.turns, extend(self.evidence, event.seq)
        return Sighting(self.count, self.evidence, {})
