"""Run after run of one task ends with the same failure."""

from headway.core.events import START, Event
from headway.rules.rule import Rule, Sighting
from headway.rules.work import Work


class FailingTask(Rule):
    name = "failing_task"

    def observe(self, event: Event, work: Work) -> Sighting | None:
        if event.type == START and event.failed_runs:
            return Sighting(event.failed_runs, [event.seq], {})
        return None
