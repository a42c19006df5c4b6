"""The code keeps changing while the failing tests get no fewer."""

from headway.core.events import Event
from headway.rules import plateau
from headway.rules.memory import remember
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
        if not tests.failed:
            # A passing subset says nothing about the tests that it left out.
            if tests.fixed or (not tests.partial and tests.scope not in work.failed_in.values()):
                self.plateaus.pop(tests.scope, None)
            return None

        # The same failing tests are the same plateau, however the command is spelled.
        scope = self.scope_of.get(tests.digest, tests.scope) if tests.failing else tests.scope
        remember(self.scope_of, tests.digest, scope, 32)
        rounds = plateau.advance(plateau.find(self.plateaus, scope, work), tests.digest + event.failure, event, work)
        if rounds is None:
            return None
        return Sighting(
            rounds.fruitless,
            rounds.evidence,
            {"pattern": "same" if rounds.steady else "swinging"},
            nudge_patience=4 / 3 if rounds.probing else 1,
            pause_patience=1.5 if rounds.probing or not rounds.steady else 1,
        )
