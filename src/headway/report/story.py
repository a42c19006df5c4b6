"""All that is known about one run, ready to be shown."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from headway.core.events import Event
from headway.core.findings import FLAG, LIMITS, Finding
from headway.core.runs import Run


class Story(NamedTuple):
    run: Run
    events: list[Event]  # oldest first
    findings: list[Finding]
    children: list["Story"]

    def evidence(self, finding: Finding) -> list[Event]:
        places = (bisect_left(self.events, seq, key=lambda event: event.seq) for seq in finding.evidence)
        found = (self.events[place] for place in places if place < len(self.events))
        return [event for event in found if event.seq in finding.evidence]

    def family(self) -> Iterator["Story"]:
        """This story, then those of all the sub-agents below it."""
        waiting = [self]
        while waiting:
            story = waiting.pop()
            yield story
            waiting.extend(reversed(story.children))

    def stretches(self) -> list[tuple[int, int]]:
        """First and last seq of each stuck stretch: the spans of the nudges and pauses, joined where they overlap."""
        loops = (found for found in self.findings if found.action != FLAG and found.rule not in LIMITS)
        spans = sorted((found.evidence[0], found.evidence[-1]) for found in loops if found.evidence)
        joined: list[tuple[int, int]] = []
        for first, last in spans:
            if joined and first <= joined[-1][1]:
                joined[-1] = (joined[-1][0], max(joined[-1][1], last))
            else:
                joined.append((first, last))
        return joined

    def stuck_events(self) -> Iterator[Event]:
        """The events inside the stuck stretches, each once."""
        for first, last in self.stretches():
            start, end = (bisect_left(self.events, seq, key=lambda event: event.seq) for seq in (first, last + 1))
            yield from self.events[start:end]
