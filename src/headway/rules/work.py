"""What all rules need to know about the work so far: what has changed, what is new, and what counts as progress."""

from typing import Any

from headway.core.events import BOOKKEEPING, INPUT, MAX_TEST_IDS, MODEL, RUN, TESTS, TOOL, WAIT, Event, Tests
from headway.rules import places
from headway.rules.memory import remember

_RECENT = 128
_LONG_WAIT = 60  # seconds
# A harness says "continue" at once. A prompt that takes this many seconds to come is a person's, or a schedule's.
_TIME_TO_TYPE = 10


class Work:
    """Like a rule's, these attributes are JSON values and bounded."""

    def __init__(self) -> None:
        # About the latest event.
        self.changed = False  # the code is not what it was before
        self.progressed = False  # more tests pass than ever did, fewer fail, or other work is getting done
        self.eased = False  # fewer tests fail than last time, even if that is no record
        self.is_news = False  # this call has not had this result lately, or this input has not been given
        self.waited = False  # the agent let time pass on purpose: it is polling, not looping
        self.moved = False  # to a new folder, where the same calls as before are new work
        self.is_echo = False  # these test results were just seen: as a tool's output and by `report_tests`

        self.last_at = 0.0
        self.last_step_at = 0.0
        self.last_call = ""  # waits and bookkeeping aside
        self.last_note = ""  # the last tool call, if it was bookkeeping
        self.last_action = ["", ""]  # type and kind of the last tool call or test report, bookkeeping aside
        self.lone_tests = ""  # its type, if it had test results that were no echo
        self.turns = 0  # tool calls so far; those made side by side count once
        self.turn = 0
        self.failures_in_a_row = 0
        self.changes = 0
        self.last_change = 0  # its seq
        self.last_change_call = ""
        self.last_attempt = 0  # seq of the last call that set out to change something, even if only as before
        self.rev = ""
        self.unrevised_edit = 0  # seq of an edit since which nothing was run and no revision was given
        self.seen: dict[str, int] = {}

        self.errors: dict[str, dict[str, Any]] = {}  # compiler's failure -> where it was last seen
        self.first_stops: dict[str, str] = {}  # failing test -> where it was first seen to stop
        self.lengths: dict[str, int] = {}  # file -> lines, if it was last written whole

        self.old_failures: dict[str, int] = {}  # those seen before the first change
        self.first_edits: dict[str, int] = {}  # file -> seq
        self.failed_at = 0  # seq of the last failed check
        self.round = ""  # whether the edits since then were all to "new" files, or some to "old" ones
        self.new_rounds = 0  # in a row

        self.failed_in: dict[str, str] = {}  # test -> scope, for the tests last seen failing
        self.last_counts: dict[str, list[int]] = {}  # scope -> passed and failed, in its last whole run
        self.records: dict[str, list[int]] = {}  # scope -> the most that passed, and the fewest that failed

    def in_context(self, event: Event) -> Event:
        """A call's kind, and which failure it has, can depend on the calls before it. Ask once for each event."""
        if event.changes:
            places.note_edit(self.errors, self.lengths, event)
        if event.edits_tests:
            places.forget_lines(self.first_stops)
        if event.failure and event.line:
            event = event._replace(failure=places.placed_failure(self.errors, event))
        if event.failure and event.stops:
            event = event._replace(failure=places.advanced_failure(self.first_stops, event))
        if event.type != TOOL or not event.call:
            return event
        is_again = event.call == self.last_note
        self.last_note = event.call if event.kind == BOOKKEEPING else ""
        if event.kind == BOOKKEEPING:
            return event._replace(kind=RUN) if is_again else event  # a note that is only written again keeps no books
        if event.call == self.last_call and self.last_action[1] == WAIT and not event.changes:
            return event._replace(kind=WAIT)  # look, sleep, look again: a poll, even if it fails until the job is done
        return event

    def observe(self, event: Event) -> None:
        is_call = event.type == TOOL and event.kind not in (WAIT, BOOKKEEPING)
        is_lone_report = event.type == TESTS and self.last_action[0] != TOOL
        if (is_call or is_lone_report) and not 0 < event.turn == self.turn:
            self.turns, self.turn = self.turns + 1, event.turn
        self.changed = self._is_change(event)
        # To stash or revert, as one does to see whether a failure is old, is no attempt at mending it.
        is_attempt = event.kind != BOOKKEEPING and not (event.undoes and event.kind != RUN)
        if self.changed and is_attempt:
            self.changes += 1
            # A new revision shows only afterwards. The evidence is the edit that led to it, if that was seen.
            self.last_change = event.seq if event.changes else self.unrevised_edit or event.seq
        if event.changes or event.rev or event.kind == RUN:
            self.unrevised_edit = event.seq if event.changes else 0
        if (self.changed or event.changes) and is_attempt:
            self.last_attempt = event.seq
        self.is_news = self._is_news(event)
        self.moved = event.kind == BOOKKEEPING and bool(event.target) and self.is_news and not event.failure
        self.waited = self._has_waited(event)
        self.last_step_at = event.at
        self.is_echo = event.tests is not None and self.lone_tests not in ("", event.type) and not event.changes
        # A `cd` or a note between a wait and the next look does not part them.
        is_aside = event.kind == BOOKKEEPING and not event.changes
        if event.type in (TOOL, TESTS) and not is_aside:
            self.last_action = [event.type, event.kind]
            self.lone_tests = event.type if event.tests is not None and not self.is_echo else ""
        if event.type == TOOL:
            self.failures_in_a_row = self.failures_in_a_row + 1 if event.failure else 0
            self.last_call = self.last_call if event.kind == WAIT or is_aside else event.call
            if not (is_aside and self.waited):  # the wait is kept for the look that follows
                self.last_at = event.at
        elif self.last_at:
            self.last_at += event.seconds  # time that the model took is not time spent waiting
        self.eased = False
        self.progressed = event.tests is not None and self._is_progress(event.tests)
        self.progressed |= self._works_around_old_failure(event)

    def start_afresh(self) -> None:
        """Changes made so far count toward no later stretch. What is known about the tests still holds."""
        self.changes = 0

    def _is_change(self, event: Event) -> bool:
        # The same write twice running leaves the file as it was; each undo goes one further back.
        edited = event.changes and (event.undoes or not event.call or event.call != self.last_change_call)
        if event.changes:
            self.last_change_call = event.call
        moved = bool(event.rev and self.rev and event.rev != self.rev)
        self.rev = event.rev or self.rev
        return edited or moved

    def _has_waited(self, event: Event) -> bool:
        if event.type != TOOL:
            return event.type == INPUT and 0 < self.last_step_at <= event.at - _TIME_TO_TYPE
        idle = event.at - event.seconds - self.last_at if self.last_at else 0
        return event.kind == WAIT or (idle >= _LONG_WAIT and not event.failure)

    def _works_around_old_failure(self, event: Event) -> bool:
        """File after file is edited and left, while a check fails as it did before the first edit."""
        if event.changes and event.target:
            first = self.first_edits.get(event.target, event.seq)
            remember(self.first_edits, event.target, first, _RECENT)
            self.round = "old" if first < self.failed_at else self.round or "new"
        failure = event.failure or event.doubt
        if event.kind != RUN or not failure:
            return False
        if not self.last_change:
            remember(self.old_failures, failure, 1, 16)
        if not self.is_echo:
            self.new_rounds = self.new_rounds + 1 if self.round == "new" else 0
        self.round, self.failed_at = "", event.seq
        return self.new_rounds >= 2 and failure in self.old_failures

    def _is_news(self, event: Event) -> bool:
        if event.type == TOOL:
            if not event.call or not event.result:
                return True
            key = event.call + event.result
        elif event.type in (INPUT, MODEL) and event.prompt:
            key = event.prompt
        else:
            return False
        is_news = key not in self.seen
        remember(self.seen, key, event.seq, _RECENT)
        return is_news

    def _is_progress(self, tests: Tests) -> bool:
        for test in (*tests.fixed, *tests.dropped):
            self.failed_in.pop(test, None)
        for test in tests.failing:
            remember(self.failed_in, test, tests.scope, 2 * MAX_TEST_IDS)
        before = self.last_counts.get(tests.scope)
        if not tests.partial:
            self.eased = before is not None and tests.failed < before[1]
            remember(self.last_counts, tests.scope, [tests.passed, tests.failed], _RECENT)

        if tests.scope not in self.records:
            remember(self.records, tests.scope, [tests.passed, tests.failed], _RECENT)
            # The first run of a selection has nothing to beat, but if all of it passes, something new works.
            return not tests.failed and not tests.partial
        # Only records count, so that to break a test and mend it again is not progress.
        most_passed, fewest_failed = self.records[tests.scope]
        is_comparable = not tests.partial and (bool(tests.fixed) or (before is not None and tests.passed >= before[0]))
        progressed = tests.passed > most_passed or (is_comparable and tests.failed < fewest_failed)
        if progressed or not fewest_failed:
            fewest_failed = tests.failed  # after a green run, the next failures are a new piece of work
        remember(self.records, tests.scope, [max(most_passed, tests.passed), fewest_failed], _RECENT)
        return progressed
