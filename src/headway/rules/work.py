"""What all rules need to know about the work so far: what has changed, what is new, and what counts as progress."""

from headway.core.events import BOOKKEEPING, INPUT, MAX_TEST_IDS, MODEL, TOOL, WAIT, Event, Tests
from headway.rules.memory import remember

_RECENT = 128
_LONG_WAIT = 60  # seconds


class Work:
    """Like a rule's, these attributes are JSON values and bounded."""

    def __init__(self) -> None:
        # About the latest event.
        self.changed = False  # the code is not what it was before
        self.progressed = False  # more tests pass than ever did, or fewer fail
        self.is_news = False  # this call has not had this result lately, or this input has not been given
        self.waited = False  # the agent let time pass on purpose: it is polling, not looping

        self.last_at = 0.0
        self.turns = 0  # tool calls so far; those made side by side count once
        self.turn = 0
        self.failures_in_a_row = 0
        self.changes = 0
        self.last_change = 0  # its seq
        self.last_change_call = ""
        self.rev = ""
        self.seen: dict[str, int] = {}

        self.failed_in: dict[str, str] = {}  # test -> scope, for the tests last seen failing
        self.last_counts: dict[str, list[int]] = {}  # scope -> passed and failed, in its last whole run
        self.records: dict[str, list[int]] = {}  # scope -> the most that passed, and the fewest that failed

    def observe(self, event: Event) -> None:
        if event.type == TOOL and event.kind not in (WAIT, BOOKKEEPING) and not 0 < event.turn == self.turn:
            self.turns, self.turn = self.turns + 1, event.turn
        self.changed = self._is_change(event)
        if self.changed:
            self.changes, self.last_change = self.changes + 1, event.seq
        self.is_news = self._is_news(event)
        self.waited = event.type == TOOL and self._has_waited(event)
        if event.type == TOOL:
            self.last_at = event.at
            self.failures_in_a_row = self.failures_in_a_row + 1 if event.failure else 0
        elif self.last_at:
            self.last_at += event.seconds  # time that the model took is not time spent waiting
        self.progressed = event.tests is not None and self._is_progress(event.tests)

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
        idle = event.at - event.seconds - self.last_at if self.last_at else 0
        return event.kind == WAIT or (idle >= _LONG_WAIT and not event.failure)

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
