"""What the rules find, and what a caller is told to do about it."""

from typing import Any, NamedTuple

from headway.core.runs import PAUSED, RUNNING, STOPPED

# Weakest first. A rule's `action` setting is the strongest that it may take.
OFF, FLAG, NUDGE, PAUSE = ACTIONS = ("off", "flag", "nudge", "pause")


class Finding(NamedTuple):
    """Holds no sentence: that is written at display time, from what may be shown there."""

    rule: str
    action: str
    step: int
    evidence: tuple[int, ...]  # `seq` of each event, oldest first
    params: dict[str, Any]  # counts and the name of the pattern; never text from the run
    enforced: bool = False  # False in observe mode: "would have"
    spent: int = 0  # micro-dollars since the stretch began
    at: float = 0.0


class Decision(NamedTuple):
    state: str = RUNNING
    reason: str = ""  # why the run is paused or stopped
    nudge: str | None = None  # text to pass to the agent
    findings: tuple[Finding, ...] = ()  # those that the call just recorded led to
    turn: int = 0  # hand this back with a call's result, so that calls made side by side count once

    @property
    def halted(self) -> bool:
        return self.state in (PAUSED, STOPPED)
