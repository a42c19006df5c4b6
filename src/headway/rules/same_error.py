"""One failure comes back through varied attempts, whatever the tool."""

from typing import Any

from headway.core.events import BOOKKEEPING, EDIT, INPUT, RUN, TESTS, TOOL, WAIT, Event
from headway.rules import plateau
from headway.rules.memory import extend, remember
from headway.rules.rule import Rule, Sighting
from headway.rules.work import Work

_FAILURES = 16
_CALLS = 16
# Thresholds for a pause are this much higher while the output around the error keeps changing.
_PROBING = 4 / 3
# A failure that has stayed away for this many calls starts from nothing when it returns.
_FORGET_AFTER = 12
# With this many like calls succeeding between two failures, those are items of a batch and not attempts.
_BATCH = 2


class SameError(Rule):
    name = "same_error"

    def __init__(self) -> None:
        self.stretches: dict[str, dict[str, Any]] = {}  # by failure
        self.checks: dict[str, plateau.Plateau] = {}  # by call

    def observe(self, event: Event, work: Work) -> Sighting | None:
        # Many tests can fail with one error. While they get fewer, it is on its way out.
        if work.progressed or work.eased:
            self.stretches.clear()
            self.checks.clear()
        elif event.type == INPUT and work.waited:
            self.stretches.clear()  # a person has asked for the next attempt
        if event.type not in (TOOL, TESTS) or event.kind in (WAIT, BOOKKEEPING) or event.transient or work.is_echo:
            return None
        found = [found for found in (self._recurring(event, work), self._unmoved(event, work)) if found]
        return max(found, key=lambda each: each.length / each.pause_patience, default=None)

    def _unmoved(self, event: Event, work: Work) -> Sighting | None:
        """The agent's own check, run again after each edit, keeps reporting what it has reported before."""
        outcome = event.failure or event.doubt
        if event.kind != RUN or not event.call:
            return None
        if not outcome:
            self.checks.pop(event.call, None)
            return None
        rounds = plateau.advance(plateau.find(self.checks, event.call, work), outcome, event, work)
        if rounds is None:
            return None
        # Edit after edit that changes not one character of the output is the plainest case, and is acted on sooner.
        patience = 1 if rounds.probing or not rounds.steady else 0.75
        return Sighting(rounds.fruitless, rounds.evidence, {"pattern": "check"}, patience, patience)

    def _recurring(self, event: Event, work: Work) -> Sighting | None:
        failure = event.failure or event.doubt
        if not failure:
            self._note_success(event, work)
            return None
        stretch = self.stretches.get(failure)
        if stretch is None or work.turns - stretch["turn"] > _FORGET_AFTER:
            stretch = {"count": 0, "turn": -1, "changes": -1, "evidence": [], "calls": {}, "results": {}, "target": ""}
        remember(self.stretches, failure, stretch, _FAILURES)
        is_batch_item = stretch.get("successes", 0) >= _BATCH and event.call not in stretch["calls"]
        stretch.update(job=f"{event.tool} {event.kind}", successes=0)
        remember(stretch["calls"], event.call, 1, _CALLS)
        # Words of trouble from a call that ended well count only when an edit should have changed them.
        if stretch["turn"] == work.turns or (event.doubt and stretch["changes"] == work.changes):
            return None
        if is_batch_item and not (event.kind == EDIT and event.target):
            stretch["count"] = max(stretch["count"] - 1, 0)
            return None
        stretch["changes"] = work.changes
        remember(stretch["results"], event.result, 1, _CALLS)
        stretch.update(count=stretch["count"] + 1, turn=work.turns, evidence=extend(stretch["evidence"], event.seq))
        if event.kind == EDIT and event.target:
            stretch["target"] = event.target
            return Sighting(stretch["count"], stretch["evidence"], {"pattern": "edit"})
        # Mostly new output around the same error is diagnosis more often than not.
        is_probing = 2 * len(stretch["results"]) > stretch["count"]
        return Sighting(
            stretch["count"], stretch["evidence"], {"pattern": "error"}, pause_patience=_PROBING if is_probing else 1
        )

    def _note_success(self, event: Event, work: Work) -> None:
        """A failure is over once a call that had it succeeds, or an edit to its file applies."""
        for failure, stretch in list(self.stretches.items()):
            is_same_job = stretch["job"] == f"{event.tool} {event.kind}"
            # Some editors name no file, and change whichever is open.
            is_same_file = (
                stretch["target"] == event.target if stretch["target"] else is_same_job and event.kind == EDIT
            )
            if event.call in stretch["calls"] or (event.changes and is_same_file):
                del self.stretches[failure]
            elif work.is_news and is_same_job:
                stretch["successes"] += 1
