"""Calls or states of the code go round a cycle; edits are made and undone."""

from typing import Any

from headway.core.events import BOOKKEEPING, INPUT, TOOL, WAIT, Event
from headway.rules.memory import extend, remember
from headway.rules.rule import Rule, Sighting
from headway.rules.work import Work

_LONGEST_CYCLE = 12
_EDITS = 32
_FORGET_AFTER = 12


class CyclicLoop(Rule):
    name = "cyclic_loop"

    def __init__(self) -> None:
        self.calls: list[list[Any]] = []  # [call and result, seq], newest last
        self.turn = -1
        # For each length of cycle: how many calls running have matched the call that far back, and their evidence.
        self.matches: dict[str, list[Any]] = {}

        self.edits: dict[str, int] = {}  # states that the code has been in -> seq
        self.last_edit: dict[str, str] = {}  # by file
        self.rev = ""
        self.has_revs = False
        self.last_return = ""  # how the last change went back, if it did
        self.half_trips = 0
        self.returns = 0
        self.returns_evidence: list[int] = []
        self.returned_at = 0

    def observe(self, event: Event, work: Work) -> Sighting | None:
        if work.progressed:
            self.returns = 0
        sightings = [found for found in (self._calls(event, work), self._states(event, work)) if found]
        return max(sightings, key=lambda found: found.length / found.pause_patience, default=None)

    def _calls(self, event: Event, work: Work) -> Sighting | None:
        if work.waited or work.moved or event.transient or (event.type == INPUT and work.is_news):
            self.calls, self.matches = [], {}
        if event.type != TOOL or event.kind in (WAIT, BOOKKEEPING) or event.transient:
            return None
        key = event.call + event.result if event.call and event.result else str(event.seq)
        if self.turn == work.turns and any(key == earlier for earlier, _ in self.calls):
            return None
        self.turn = work.turns
        matches: dict[str, list[Any]] = {}
        for period, (earlier, _) in enumerate(reversed(self.calls), 1):
            if earlier == key:
                count, evidence = self.matches.get(str(period)) or (0, [seq for _, seq in self.calls[-period:]])
                matches[str(period)] = [count + 1, extend(evidence, event.seq)]
        self.matches = matches
        self.calls = [*self.calls[1 - _LONGEST_CYCLE :], [key, event.seq]]
        for period in map(int, matches):
            count, evidence = matches[str(period)]
            # One call over and over is exact_repeat's to report, and tests that vary by themselves are flaky.
            alike = event.call if event.tests is not None else key
            if count >= period and not all(call.startswith(alike) for call, _ in self.calls[-period:]):
                return Sighting(count // period + 1, evidence, {"pattern": "calls", "period": period})
        return None

    def _states(self, event: Event, work: Work) -> Sighting | None:
        is_known = event.call in self.edits and not event.undoes
        earlier = self._earlier_state(event, work)
        if earlier is None:
            self.last_return = "" if work.changed else self.last_return
            return None
        last, self.last_return = self.last_return, "again" if is_known or self.has_revs else "back"
        if last == self.last_return == "back":
            return None  # several edits taken back in a row are one retreat
        if not self.returns or work.turns - self.returned_at > _FORGET_AFTER:
            self.returns, self.half_trips, self.returns_evidence, last = 0, 0, [earlier] if earlier else [], ""
        self.returns, self.returned_at = self.returns + 1, work.turns
        # To take an edit back and make it again, as one does to see a test fail first, is one round trip.
        self.half_trips += 1 if last else 2
        self.returns_evidence = extend(self.returns_evidence, event.seq)
        params = {"pattern": "states", "count": self.returns}
        return Sighting(self.half_trips // 2, self.returns_evidence, params, nudge_patience=4 / 3, pause_patience=1.75)

    def _earlier_state(self, event: Event, work: Work) -> int | None:
        """The seq of the step that this change goes back to: 0 for a plain undo, None if the state is a new one."""
        if event.rev and event.rev != self.rev:
            self.has_revs |= bool(self.rev)
            self.rev, earlier = event.rev, self.edits.get(event.rev)
            remember(self.edits, event.rev, event.seq, _EDITS)
            return earlier
        # Revisions that move say more than the edits do.
        if self.has_revs or not event.changes:
            return None
        if event.undoes or not event.target or not event.call:
            self.last_edit.clear()
            return 0 if event.undoes else None
        # The same edit can be made again only if it has been taken back.
        earlier = self.edits.get(event.call) if self.last_edit.get(event.target) != event.call else None
        if event.before:
            earlier = self.edits.get(event.target + event.after + event.before, earlier)
            remember(self.edits, event.target + event.before + event.after, event.seq, _EDITS)
        remember(self.edits, event.call, event.seq, _EDITS)
        remember(self.last_edit, event.target, event.call, _EDITS)
        return earlier
