"""Calls or states of the code go round a cycle; edits are made and undone."""

from typing import Any

from headway.core.events import BOOKKEEPING, TOOL, WAIT, Event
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
        self.rev = ""
        self.returns = 0
        self.returns_evidence: list[int] = []
        self.returned_at = 0

    def observe(self, event: Event, work: Work) -> Sighting | None:
        if work.progressed:
            self.returns = 0
        sightings = [found for found in (self._calls(event, work), self._states(event, work)) if found]
        return max(sightings, key=lambda found: found.length / found.pause_patience, default=None)

    def _calls(self, event: Event, work: Work) -> Sighting | None:
        if work.waited or event.transient:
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
            # One call over and over is exact_repeat's to report.
            if count >= period and len({call for call, _ in self.calls[-period:]}) > 1:
                return Sighting(count // period + 1, evidence, {"pattern": "calls", "period": period})
        return None

    def _states(self, event: Event, work: Work) -> Sighting | None:
        if not work.changed and not (event.rev and not self.rev):
            return None
        earlier = self._earlier_state(event)
        if earlier is None:
            return None
        if work.turns - self.returned_at > _FORGET_AFTER or not self.returns:
            self.returns, self.returns_evidence = 0, [earlier] if earlier else []
        elif work.turns == self.returned_at and event.type != TOOL:
            return None  # an edit and the revision that it led to are one return
        self.returns, self.returned_at = self.returns + 1, work.turns
        self.returns_evidence = extend(self.returns_evidence, event.seq)
        return Sighting(self.returns, self.returns_evidence, {"pattern": "states"}, 1.3, 1.6)

    def _earlier_state(self, event: Event) -> int | None:
        """The seq of the step that this change goes back to: 0 for a plain undo, None if it is a new state."""
        keys = []  # what this change is remembered as, and what it would be a return to
        if event.rev and event.rev != self.rev:
            self.rev = event.rev
            keys.append((event.rev, event.rev))
        elif self.rev:
            return None  # the caller's revisions say more than its edits do
        elif event.changes and event.target and event.before:
            keys.append((event.target + event.before + event.after, event.target + event.after + event.before))
            keys.append((event.call, event.call))
        elif event.changes and event.target and event.call:
            keys.append((event.call, event.call))
        earlier = next((self.edits[back] for _, back in keys if back in self.edits), None)
        for key, _ in keys:
            remember(self.edits, key, event.seq, _EDITS)
        return 0 if earlier is None and event.undoes else earlier
