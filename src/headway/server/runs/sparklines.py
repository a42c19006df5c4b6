"""A run in a few numbers, whatever its length and in whatever order its events come.

`{"every": 4, "cost": [...], "errors": [...], "failing": [...]}` has one entry in each list for every 4 steps: what they
cost, how many tool calls failed, and the most tests that failed (-1 where none were run).
"""

from collections.abc import Callable, Iterable
from typing import Any

from headway.core.events import TOOL, Event

_POINTS = 32
_LINES: dict[str, tuple[int, Callable[[list[int]], int]]] = {"cost": (0, sum), "errors": (0, sum), "failing": (-1, max)}


def extended(sparkline: dict[str, Any], events: Iterable[Event]) -> dict[str, Any]:
    steps = [event for event in events if event.step]
    if not steps:
        return sparkline
    every, last = sparkline.get("every", 1), max(event.step for event in steps)
    lines = {name: list(sparkline.get(name, ())) for name in _LINES}
    while last > every * _POINTS:
        every *= 2
        lines = {
            name: [_LINES[name][1](line[place : place + 2]) for place in range(0, len(line), 2)]
            for name, line in lines.items()
        }
    for name, line in lines.items():
        line += [_LINES[name][0]] * ((last - 1) // every + 1 - len(line))
    cost, errors, failing = lines.values()
    for event in steps:
        place = (event.step - 1) // every
        cost[place] += event.model.cost or 0
        errors[place] += event.type == TOOL and bool(event.result.failure)
        if event.tests is not None:
            failing[place] = max(failing[place], event.tests.failed)
    return {"every": every, **lines}
