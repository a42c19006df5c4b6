"""What every benchmark shares. Each one is a module with `measure(quick)`, which yields rows of the table."""

import statistics
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
INSTALLS = HERE.parent / ".bench"  # `make bench` fills it


class Row(NamedTuple):
    """`ours` divided by `theirs` is the ratio. With neither bound, the row is only for information."""

    what: str
    ours: float
    against: str
    theirs: float
    unit: str = "ms"
    at_most: float | None = None
    at_least: float | None = None

    @property
    def ratio(self):
        return self.ours / self.theirs

    @property
    def is_met(self):
        return (self.at_most is None or self.ratio <= self.at_most) and self.ratio >= (self.at_least or 0)


def require(is_true, otherwise):
    """A side that skipped its work would look fast, so the benchmark ends instead."""
    if not is_true:
        raise SystemExit(f"the benchmark is void: {otherwise}")


def in_turns(rounds, *sides):
    """Call each side once a round, so that all meet the same load, and return each side's median.

    The order rotates, and one more round, not counted, comes first. A side returns a number, or a tuple of them.
    """
    samples = [[] for _ in sides]
    for number in range(rounds + 1):
        for place in range(len(sides)):
            index = (number + place) % len(sides)
            samples[index].append(sides[index]())
    return [_median(each[1:]) for each in samples]


def _median(samples):
    if isinstance(samples[0], int | float):
        return statistics.median(samples)
    return [statistics.median(column) for column in zip(*samples, strict=True)]
