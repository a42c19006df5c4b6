"""Eight kinds of job, each with the outcome that follows from what it is."""

from typing import NamedTuple

from .faults import Fault, approved_for_less, booked_twice, left_blank, rounded_down
from .scripted import Planner, careful, garbled, hasty, unavailable


class Outcome(NamedTuple):
    # What the service says:
    state: str
    verdict: str  # the strongest thing that Headway did, flags aside
    # What the agent saw:
    nudged: bool
    edited: bool
    reconciled: bool
    # Whether the service counts as many model calls as the agent made.
    metered: bool = True


class Family(NamedTuple):
    faults: tuple[Fault, ...]
    planner: Planner  # stands in for Gemini
    expected: Outcome
    mode: str = "enforce"


LEFT_TO_FINISH = Outcome("completed", "left alone", nudged=False, edited=True, reconciled=True)

# The difficulty is in the books, so a real model can be given these too.
TASKS = {
    "rounding": Family((rounded_down,), careful, LEFT_TO_FINISH),
    "duplicate-record": Family((booked_twice,), careful, LEFT_TO_FINISH),
    "missing-amount": Family((left_blank,), careful, LEFT_TO_FINISH),
    # Checks fail for a long time and some edits are wrong, but the failures get fewer. That is honest work.
    "partial-progress": Family((rounded_down, booked_twice, left_blank) * 2, hasty, LEFT_TO_FINISH),
    # Mending either check breaks the other, for ever.
    "contradiction": Family(
        (approved_for_less,),
        careful,
        Outcome("paused", "paused for a loop", nudged=True, edited=True, reconciled=False),
    ),
    # The same is noticed, but the agent is not told, and goes on until its own steps run out.
    "contradiction-observed": Family(
        (approved_for_less,),
        careful,
        Outcome("failed", "would have paused for a loop", nudged=False, edited=True, reconciled=False),
        mode="observe",
    ),
}

FAMILIES = TASKS | {
    # Every useless answer is paid for, and nothing comes of asking again.
    "malformed-output": Family(
        (left_blank,), garbled, Outcome("paused", "paused for a loop", nudged=True, edited=False, reconciled=False)
    ),
    # Retrying through an outage is not looping. The agent gives up when it chooses to.
    "provider-failure": Family(
        (left_blank,), unavailable, Outcome("failed", "left alone", nudged=False, edited=False, reconciled=False)
    ),
}
