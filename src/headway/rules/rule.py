"""What a rule is."""

from typing import Any, ClassVar, NamedTuple

from headway.core.events import Event
from headway.rules.work import Work


class Sighting(NamedTuple):
    """A stretch that has just grown. The detector decides whether it is long enough to act on."""

    length: int  # in the unit of the rule's thresholds
    evidence: list[int]
    params: dict[str, Any]
    # Thresholds are multiplied by these where the pattern is often honest work.
    nudge_patience: float = 1
    pause_patience: float = 1
    certain: bool = True  # an uncertain sighting is at most a flag


class Rule:
    """A rule's attributes are its whole state: bounded, and made of JSON values only, so that it can be saved."""

    name: ClassVar[str]

    def observe(self, event: Event, work: Work) -> Sighting | None:
        raise NotImplementedError
