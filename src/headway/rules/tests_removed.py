"""A failing test was deleted or skipped rather than fixed."""

from headway.core.events import Event
from headway.rules.memory import extend
from headway.rules.rule import Rule, Sighting
from headway.rules.work import Work


class TestsRemoved(Rule):
    name = "tests_removed"

    def __init__(self) -> None:
        self.failed_at = 0  # seq of the last run with a failure
        self.changes = 0  # made before it

    def observe(self, event: Event, work: Work) -> Sighting | None:
        if event.tests is None:
            return None
        sighting = None
        # With no change in between, the tests were only left out of this run.
        if event.tests.dropped and self.failed_at and work.changes > self.changes:
            sighting = Sighting(len(event.tests.dropped), extend([self.failed_at], work.last_change, event.seq), {})
        if event.tests.failing:
            self.failed_at, self.changes = event.seq, work.changes
        return sighting
