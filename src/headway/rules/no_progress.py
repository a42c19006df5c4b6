"""The code keeps changing while the failing tests get no fewer."""

from typing import Any

from headway.core.events import Event, Tests
from headway.rules.memory import extend, remember
from headway.rules.rule import Rule, Sighting
from headway.rules.work import Work

_SCOPES = 8
_OUTCOMES = 32
# A plateau that has not been seen for this many calls has been left behind.
_FORGET_AFTER = 40


class NoProgress(Rule):
    name = "no_progress"

    def __init__(self) -> None:
        self.plateaus: dict[str, dict[str, Any]] = {}  # by scope
        self.scope_of: dict[str, str] = {}  # failing set -> the scope in which it was first seen

    def observe(self, event: Event, work: Work) -> Sighting | None:
        tests = event.tests
        if tests is None:
            return None
        if work.progressed:
            self.plateaus.clear()
        if not tests.failed:
            # A passing subset says nothing about the tests that it left out.
            if tests.fixed or not self.plateaus.get(tests.scope, {}).get("named"):
                self.plateaus.pop(tests.scope, None)
            return None

        # The same failing tests are the same plateau, however the command is spelled.
        scope = self.scope_of.get(tests.digest, tests.scope) if tests.failing else tests.scope
        remember(self.scope_of, tests.digest, scope, _OUTCOMES)
        plateau = self.plateaus.get(scope)
        if plateau is None or work.turns - plateau["turn"] > _FORGET_AFTER:
            remember(self.plateaus, scope, self._begin(event, tests, work), _SCOPES)
            return None
        return self._advance(plateau, event, tests, work)

    def _begin(self, event: Event, tests: Tests, work: Work) -> dict[str, Any]:
        fruitless = work.changes > 0 and not work.progressed
        return {
            "named": bool(tests.failing),
            "turn": work.turns,
            "changes": work.changes,
            "outcomes": {tests.digest + event.failure: 1},
            "results": {event.result: 1},
            "digest": tests.digest,
            "rounds": int(fruitless),
            "evidence": extend([], work.last_change, event.seq) if fruitless else [event.seq],
            "steady": True,
            "varied": False,
        }

    def _advance(self, plateau: dict[str, Any], event: Event, tests: Tests, work: Work) -> Sighting | None:
        plateau["turn"] = work.turns
        if work.changes == plateau["changes"]:
            return None
        outcome = tests.digest + event.failure
        if outcome not in plateau["outcomes"]:
            # Failing in a new way (a later assertion, the next test under -x) is how work moves forward.
            outcomes = plateau["outcomes"]
            plateau.update(self._begin(event, tests, work), outcomes=outcomes, rounds=0, evidence=[event.seq])
            remember(outcomes, outcome, 1, _OUTCOMES)
            return None
        plateau["varied"] |= event.result not in plateau["results"]
        plateau["steady"] &= tests.digest == plateau["digest"]
        remember(plateau["results"], event.result, 1, _OUTCOMES)
        plateau.update(
            changes=work.changes,
            rounds=plateau["rounds"] + 1,
            evidence=extend(plateau["evidence"], work.last_change, event.seq),
        )
        params = {"pattern": "same" if plateau["steady"] else "swinging"}
        # Other output beside the same failure is often an agent that adds debug prints and learns from them.
        patience = 2 if plateau["varied"] else 1
        return Sighting(plateau["rounds"], plateau["evidence"], params, (1 + patience) / 2, patience)
