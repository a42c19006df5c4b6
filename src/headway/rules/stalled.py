"""Step after step brings nothing new, whatever the tool. This is also the ceiling on all that the exact rules excuse.

A stale step raises a level by one, or by a fraction if it has an excuse. A step that learns lowers it.
"""

import math
from collections.abc import Sequence

from headway.core.events import BOOKKEEPING, BRIEF, EDIT, FAMILIAR, INPUT, MODEL, READ, TOOL, WAIT, Event
from headway.core.findings import Finding
from headway.core.text import shorten
from headway.rules.memory import extend, remember
from headway.rules.rule import Rule, RuleSettings, Sighting
from headway.rules.wording import call_text, with_detail
from headway.rules.work import Work

# What a step that is not stale takes off the level.
_RELIEF = {"cleared": math.inf, "learned": 2, "done": 1, "changed": 0.25, "neutral": 0}
# The excuses of a stale step, each with how many such steps count as one.
_PATIENCE = {
    "idle": 2,  # a reply with no call
    "same_answer": 2,  # a new call, and a long answer that is not
    "prompting": 3,  # a harness's "continue"
    "guessing": 4,  # a new name, which is not there either
    "navigating": 5,
    "network": 5,
    "rework": 6,  # a file read again, an edit much like an earlier one, a check after a change
    "waiting": 8,
    "inching": 10,  # a word or two of a screen is new, or a number in a record or a command's output
    "editing": 10,  # a failure that the edit has moved, or was not aimed at
    "notes": 10,  # a thought or a plan that has been written down before
    "sleeping": 50,  # a wait that lets time pass, or whose output moves
}
_CLAIMS = {
    "waiting": "{} looks, with no sleep between them, were at something that did not move",
    "sleeping": "The agent waited {} times for something that did not end",
    "network": "{} calls failed on the network or a rate limit, and nothing else got done",
    "guessing": "{} calls with other names or words each came to nothing",
    "same_answer": "{} different calls got answers that had been seen before",
    "prompting": "The agent was told to go on {} times, and did nothing new",
}
_REWORDED = 30  # an edit or a prompt with no more than this percentage of new words says what an earlier one did
_MOSTLY_NEW = 60  # percent, for a reply and for a job's output
_SCREEN = 25  # pairs of words; an answer this long says more than that the call was taken
_PAGE = 100  # and one this long is no part of a batch, if not a word of it is new
_SOMETHING = 12  # this many new pairs are news, in however long an answer
_REMEMBERED = 64


class Stalled(Rule):
    name = "stalled"
    sees = "Step after step brings nothing that the run has not seen."
    unit = "steps"
    defaults = RuleSettings(6, 11, _PATIENCE)
    advice = "Going on like this will show nothing more. Use what you know, or try something of another kind."

    def __init__(self) -> None:
        self.level = 0.0
        self.steps: dict[str, int] = {}  # stale ones, by excuse
        self.evidence: list[int] = []
        self.turn = 0
        self.excuse = ""  # of the last stale step
        self.failures: dict[str, int] = {}
        self.failed_at = 0  # a seq
        self.looks: dict[str, int] | None = None  # calls made since the last new edit, folder or compaction
        self.has_written = False  # the last reply was new
        self.was_asked = False
        self.rejected = ""  # the last call, if the network failed it; or EDIT, if it did not apply
        self.awaits_tool = False
        self.model_is_down = False

    def observe(self, event: Event, work: Work, settings: RuleSettings) -> Sighting | None:
        is_request = event.type == INPUT and work.is_news and (event.new.subject or event.new.result > _REWORDED)
        verdict = "cleared" if work.progressed or is_request else self._judge(event, work)
        if event.type == INPUT:
            # A prompt that is slow, or has another number in it, may be a person's. Count it, and not its answer.
            self.was_asked = work.waited or work.is_news
        elif self.was_asked and verdict not in _RELIEF:
            verdict, self.was_asked = "neutral", False
        if verdict == "learned":  # the scrolls and clicks before it did lead somewhere
            self.level -= self.steps.pop("navigating", 0) / settings.patience["navigating"]
        self.level = max(self.level - _RELIEF.get(verdict, 0), 0)
        if not self.level:
            self.steps, self.evidence = {}, []
        if verdict in _RELIEF or 0 < event.turn == self.turn:
            return None
        self.turn, self.excuse, self.evidence = event.turn, verdict, extend(self.evidence, event.seq)
        self.level = round(self.level + 1 / settings.patience.get(verdict, 1), 6)
        self.steps[verdict] = self.steps.get(verdict, 0) + 1
        count = sum(self.steps.values())
        pattern = verdict if verdict in _CLAIMS and self.steps[verdict] > 0.9 * count else "stale"
        return Sighting(self.level, self.evidence, {"count": count, "pattern": pattern})

    def _judge(self, event: Event, work: Work) -> str:
        call, new = event.call, event.new
        if work.compacted or work.moved:
            self.looks = {}
        if event.type == MODEL:
            return self._judge_reply(event, work)
        self.awaits_tool &= event.type != TOOL
        if event.type == INPUT:
            return "neutral" if self.has_written else "prompting"
        if event.type != TOOL or not call.digest:
            return "neutral"
        if call.kind == BOOKKEEPING:
            return "done" if work.moved else "neutral" if call.shell or new.subject or new.call else "notes"
        edits_text = call.kind == EDIT and (bool(call.target) or new.size >= BRIEF)  # and is no mere `add_item`
        is_new_call = new.subject or new.call > (_REWORDED if edits_text else 0)
        if self._has_overcome(event, is_new_call):
            return "learned"
        if event.result.transient:
            return "sleeping" if work.waited else "network"
        if call.kind == WAIT:
            if new.result > _MOSTLY_NEW and new.size >= BRIEF:
                return "learned"
            return "sleeping" if work.waited or work.is_news else "waiting"
        return self._judge_call(event, work, is_new_call)

    def _judge_call(self, event: Event, work: Work, is_new_call: bool) -> str:
        call, result, new = event.call, event.result, event.new
        follows_change = self.looks is not None and call.digest not in self.looks
        if event.change.made and is_new_call:
            self.looks = {}
        elif self.looks is not None:
            remember(self.looks, call.digest, 1, _REMEMBERED)

        if failure := result.failure or result.doubt:
            failure += event.tests.digest if event.tests else ""
            is_old, was_edited = failure in self.failures, work.last_change > self.failed_at
            remember(self.failures, failure, 1, _REMEMBERED)
            self.failed_at = event.seq
            # Words of trouble from a call that ended well count only when an edit should have changed them.
            if result.failure or (is_old and was_edited):
                return _judge_failure(event, work, is_old, is_new_call, was_edited)
        if event.change.made and new.subject:
            # It gets on with a batch, unless it is one more attempt at a failure.
            return "neutral" if self.excuse in ("stale", "editing") else "changed"
        if new.result > FAMILIAR or new.fresh >= _SOMETHING:
            return "neutral" if call.kind == EDIT and is_new_call else "learned"  # an edit's answer only quotes it
        return _judge_new_call(event) if is_new_call else _judge_repeat(event, work, follows_change)

    def _has_overcome(self, event: Event, is_new_call: bool) -> bool:
        """Whether this is a new edit that applies where the last did not, or a retry that gets through."""
        if event.call.sleeps:
            return False
        is_edit = event.call.kind == EDIT and not event.result.transient
        attempt, rejected = EDIT if is_edit else event.call.digest, self.rejected
        self.rejected = attempt if event.result.transient or (is_edit and event.result.failure) else ""
        return not event.result.failure and (rejected == event.call.digest or (rejected == attempt and is_new_call))

    def _judge_reply(self, event: Event, work: Work) -> str:
        awaited_tool, self.awaits_tool = self.awaits_tool, bool(event.model.acted)
        was_down, self.model_is_down = self.model_is_down, event.result.transient
        if self.model_is_down:
            return "sleeping" if work.waited else "network"
        self.has_written = event.new.size > 0 and event.new.result > (_MOSTLY_NEW if event.new.size >= BRIEF else 99)
        if was_down or (work.is_news and event.model.acted is False):
            return "learned" if was_down else "done"
        # A tool that the last reply asked for may have run where Headway does not see it.
        return "idle" if event.model.acted is False and not awaited_tool else "neutral"

    @staticmethod
    def explain(finding: Finding, evidence: Sequence[Event]) -> str:
        claim = _CLAIMS.get(finding.params["pattern"], "{} steps showed nothing that the run had not seen")
        last = next((event for event in reversed(evidence) if event.call.tool), evidence[-1])
        detail = " → ".join(filter(None, (shorten(call_text(last), 80), last.error)))
        return with_detail(claim.format(finding.params["count"]), detail)


def _judge_failure(event: Event, work: Work, is_old: bool, is_new_call: bool, was_edited: bool) -> str:
    new = event.new
    if new.result > FAMILIAR and not 0 < new.size < BRIEF and not (is_old and event.call.kind == EDIT):
        return "neutral" if is_new_call or was_edited else "guessing"
    if is_old:
        return "editing" if work.beside else "stale"
    return "guessing" if is_new_call else "editing" if was_edited else "stale"


def _judge_new_call(event: Event) -> str:
    """It succeeded, with a familiar answer. So does each item of a batch."""
    call, new = event.call, event.new
    if event.result.empty:
        return "guessing"
    if new.size >= _SCREEN and call.navigates:
        return "neutral" if new.fresh else "same_answer"
    if new.size >= _SCREEN and not new.subject and (call.kind == READ or not new.result):
        return "same_answer"
    if new.size >= (_SCREEN if call.kind == READ else _PAGE) and not new.result:
        return "guessing"
    return "neutral" if event.change.made else "done"


def _judge_repeat(event: Event, work: Work, follows_change: bool) -> str:
    """It succeeded, and neither the call nor its answer is new."""
    call, is_brief = event.call, event.new.size < BRIEF
    is_record = call.kind == READ and not call.navigates and event.new.size < _SCREEN
    if work.waited:
        return "sleeping"
    if work.is_news and (event.new.fresh or (event.new.result and (is_brief or is_record or call.shell))):
        return "inching"
    if event.is_blind_step:
        return "navigating"
    is_file = call.kind == READ and bool(call.target)
    if follows_change and call.kind != EDIT and (is_file or is_brief or event.tests is not None):
        return "neutral"
    return "rework" if follows_change or is_file or call.kind == EDIT else "stale"
