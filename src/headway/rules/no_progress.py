"""The code keeps changing while the failing tests get no fewer."""

from headway.core.events import Event, Tests
from headway.rules import plateau
from headway.rules.memory import extend, remember
from headway.rules.rule import Rule, Sighting
from headway.rules.work import Work


class NoProgress(Rule):
    name = "no_progress"

    def __init__(self) -> None:
        self.plateaus: dict[str, plateau.Plateau] = {}  # by scope
        self.scope_of: dict[str, str] = {}  # failing set -> the scope in which it was first seen

    def observe(self, event: Event, work: Work) -> Sighting | None:
        tests = event.tests
        if tests is None:
            return None
        if work.progressed:
            self.plateaus.clear()
        if work.is_echo:
            return None
        if not tests.failed:
            # A passing subset says nothing about the tests that it left out.
            if tests.fixed or (not tests.partial and tests.scope not in work.failed_in.values()):
                self.plateaus.pop(tests.scope, None)
            return None

        # The same failing tests are the same plateau, however the command is spelled.
        scope = self.scope_of.get(tests.digest, tests.scope) if tests.failing else tests.scope
        remember(self.scope_of, tests.digest, scope, 32)
        current = plateau.find(self.plateaus, scope, work)
        churn = _churn(current, event, tests, work)
        rounds = plateau.advance(current, tests.digest + event.failure, event, work)
        if rounds is None:
            return churn
        return Sighting(
            rounds.fruitless,
            rounds.evidence,
            {"pattern": "same" if rounds.steady else "swinging"},
            nudge_patience=4 / 3 if rounds.probing else 1,
            pause_patience=1.5 if rounds.probing or not rounds.steady else 1,
        )


def _churn(current: plateau.Plateau, event: Event, tests: Tests, work: Work) -> Sighting | None:
    """In a suite of fixed size, other tests fail after each change, and mostly no fewer than before."""
    size, last = tests.passed + tests.failed, current.get("churn")
    if last is None or last["size"] != size or tests.failed < 2 or not tests.passed:
        last = current["churn"] = {"size": size, "rounds": 0, "setbacks": 0, "evidence": [event.seq]}
    is_round = "digest" in last and last["digest"] != tests.digest and work.last_attempt > last["seq"]
    if is_round:
        last["rounds"] += 1
        last["setbacks"] += tests.failed >= last["failed"]
        last["evidence"] = extend(last["evidence"], work.last_attempt, event.seq)
    last.update(seq=event.seq, digest=tests.digest, failed=tests.failed)
    # Counts that mostly fall are the way back from a large breaking change.
    if not is_round or 2 * last["setbacks"] <= last["rounds"]:
        return None
    return Sighting(last["rounds"], last["evidence"], {"pattern": "churning"}, 5 / 3, 1.5)
