"""Runs the rules over one run's events, and climbs the ladder from nudge to pause."""

from typing import Any

from headway.core.events import RESUME, START, STEP_TYPES, Event
from headway.core.findings import ACTIONS, FLAG, NUDGE, OFF, PAUSE, Finding
from headway.core.policy import ENFORCE, Policy
from headway.rules.context_runaway import ContextRunaway
from headway.rules.cyclic_loop import CyclicLoop
from headway.rules.error_streak import ErrorStreak
from headway.rules.exact_repeat import ExactRepeat
from headway.rules.failing_task import FailingTask
from headway.rules.memory import remember
from headway.rules.no_action import NoAction
from headway.rules.no_progress import NoProgress
from headway.rules.rereading import Rereading
from headway.rules.rule import Rule, Sighting
from headway.rules.same_error import SameError
from headway.rules.tests_removed import TestsRemoved
from headway.rules.work import Work

# Raise this when a rule's attributes change: older snapshots are then rebuilt from the events.
STATE_VERSION = 6

# Where two rules see one loop, the earlier one explains it.
_RULES: tuple[type[Rule], ...] = (
    NoProgress,
    ExactRepeat,
    SameError,
    CyclicLoop,
    Rereading,
    NoAction,
    FailingTask,
    TestsRemoved,
    ErrorStreak,
    ContextRunaway,
)
_STRETCHES = 64
# A scroll or a `cd ..` answers alike whether or not it got anywhere, so it takes this many times more to show a loop.
_NAVIGATING = 5


class Detector:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.seq = 0  # of the last event seen
        self.work = Work()
        self._dialect = ""  # the key and version that the fingerprints so far were made with
        self._gap = 0  # seq of the last event that came after lost ones
        self._told: dict[str, int] = {}  # stretches that have had their nudge or flag
        self._nudged = 0  # seq of the last nudge
        self._start_afresh()

    def observe(self, event: Event) -> list[Finding]:
        """Judge the next event. One that has been seen before changes nothing."""
        if event.seq <= self.seq:
            return []
        self.seq = event.seq
        if event.type == RESUME:
            self._start_afresh()
        if event.type not in (*STEP_TYPES, START) or event.amends:
            return []
        if (dialect := f"{event.key}/{event.version}") != self._dialect:
            self._dialect, self.work = dialect, Work()
            self._start_afresh()
        if event.gap:
            self._gap = event.seq
        event = self.work.in_context(event)
        self.work.observe(event)
        if event.tool and self._is_exempt(event.tool):
            # Its edits still count as changes, but it is never itself repeated or failing.
            event = event._replace(call="", result="", failure="", doubt="", undoes=False, target="", tests=None)
            self.work.lone_tests = ""  # so a report of its results is not a second sight of them

        findings, is_spent = [], False
        for rule in self._rules:
            sighting = rule.observe(event, self.work)
            if sighting is None or (action := self._earned(rule.name, sighting, event)) == OFF:
                continue
            # A stretch with a gap can never be proven. If the loop is real, a new one will be.
            is_spent |= action == PAUSE and sighting.evidence[0] < self._gap
            if finding := self._finding(rule.name, action, sighting, event):
                findings.append(finding)
        pause = next((finding for finding in findings if finding.action == PAUSE), None)
        if pause or is_spent:
            self._start_afresh()
        return [*(finding for finding in findings if finding.action == FLAG), pause] if pause else findings

    def snapshot(self) -> dict[str, Any]:
        """The whole state as JSON values. They are shared with the detector, so serialise them at once."""
        return {
            "version": STATE_VERSION,
            "own": [self.seq, self._dialect, self._gap, self._told, self._nudged],
            "work": vars(self.work),
            "rules": {rule.name: vars(rule) for rule in self._rules},
        }

    def restore(self, snapshot: dict[str, Any]) -> bool:
        """Take up a snapshot, unless another release or another set of rules made it."""
        if snapshot["version"] != STATE_VERSION or list(snapshot["rules"]) != [rule.name for rule in self._rules]:
            return False
        self.seq, self._dialect, self._gap, self._told, self._nudged = snapshot["own"]
        vars(self.work).update(snapshot["work"])
        for rule in self._rules:
            vars(rule).update(snapshot["rules"][rule.name])
        return True

    def _start_afresh(self) -> None:
        self._rules = [rule() for rule in _RULES if self._policy.rules[rule.name].action != OFF]
        self._told, self._nudged = {}, 0
        self.work.start_afresh()

    def _is_exempt(self, tool: str) -> bool:
        if not self._policy.exempt_tools:
            return False
        from fnmatch import fnmatchcase

        return any(fnmatchcase(tool.lower(), pattern.lower()) for pattern in self._policy.exempt_tools)

    def _earned(self, rule: str, sighting: Sighting, event: Event) -> str:
        settings = self._policy.rules[rule]
        length = sighting.length / _NAVIGATING if event.navigates else sighting.length
        if settings.pause_after and length >= settings.pause_after * sighting.pause_patience:
            return PAUSE
        return NUDGE if length >= settings.nudge_after * sighting.nudge_patience else OFF

    def _finding(self, rule: str, action: str, sighting: Sighting, event: Event) -> Finding | None:
        is_proven = sighting.certain and sighting.evidence[0] >= self._gap
        action = min(action, self._policy.rules[rule].action if is_proven else FLAG, key=ACTIONS.index)

        if action != PAUSE:
            stretch = f"{rule} {sighting.evidence[0]}"
            is_told = stretch in self._told
            remember(self._told, stretch, event.seq, _STRETCHES)
            # Another rule has nudged about some of these very steps.
            if is_told or (action == NUDGE and self._nudged in sighting.evidence):
                return None
            if action == NUDGE:
                self._nudged = event.seq
        params = {"count": sighting.length, **sighting.params}
        enforced = self._policy.mode == ENFORCE
        return Finding(rule, action, event.step, tuple(sighting.evidence), params, enforced, at=event.at)
