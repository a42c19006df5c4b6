"""Follows how the agent's checks come out, to know progress when it comes."""

from headway.core.events import BOOKKEEPING, FAMILIAR, MAX_TEST_IDS, PROGRESS, RUN, TESTS, TOOL, Event, Tests
from headway.rules.memory import remember

_RECENT = 128


class Checks:
    def __init__(self) -> None:
        self.failed_in: dict[str, str] = {}  # test -> scope, for the tests last seen failing
        self.last_counts: dict[str, list[int]] = {}  # scope -> passed and failed, in its last whole run
        self.records: dict[str, list[int]] = {}  # scope -> the most that passed, and the fewest that failed
        self.sizes: dict[str, list[int]] = {}  # call -> size of its last failing output, and falls in a row
        self.best: dict[str, float] = {}  # measure -> value, with the sign that makes more better
        self.lone_tests = ""  # the type of the last call or report, if it had test results that were no echo

        self.first_outcomes: dict[str, str] = {}  # check -> its failure, or "" once it has passed
        self.first_edits: dict[str, int] = {}  # file -> seq
        self.failed_at = 0  # seq of the last failed check
        self.round = ""  # whether the edits since then were all to "new" files, or some to "old" ones
        self.new_rounds = 0  # in a row

    def is_echo(self, event: Event) -> bool:
        is_echo = event.tests is not None and self.lone_tests not in ("", event.type) and not event.change.made
        if event.type in (TOOL, TESTS) and (event.call.kind != BOOKKEEPING or event.change.made):
            self.lone_tests = event.type if event.tests is not None and not is_echo else ""
        return is_echo

    def compare(self, event: Event, is_news: bool) -> tuple[bool, bool]:
        """Whether this is a record, and whether it is better than the last time."""
        if event.tests is not None:
            return self._compare_tests(event.tests)
        if event.type == PROGRESS:
            name, value, goal = event.measure
            value, best = value if goal == "max" else -value, self.best.get(name + goal)
            remember(self.best, name + goal, value if best is None else max(value, best), _RECENT)
            return best is None or value > best, False
        if event.call.kind == RUN and event.failed and event.call.digest:
            return self._is_shrinking(event, is_news), False
        return False, False

    def is_beside_old_failure(self, event: Event, is_echo: bool) -> bool:
        """File after file is edited and left, while a check that was never seen passing fails as it first did."""
        call, failure = event.call, event.result.failure or event.result.doubt
        if event.change.made and call.target:
            first_edit = self.first_edits.get(call.target, event.seq)
            remember(self.first_edits, call.target, first_edit, _RECENT)
            self.round = "old" if first_edit < self.failed_at else self.round or "new"
        if call.kind != RUN:
            return False
        check = event.tests.scope if event.tests else call.digest
        first = self.first_outcomes.get(check)
        remember(self.first_outcomes, check, failure and (failure if first is None else first), _RECENT)
        if not failure:
            return False
        if not is_echo:
            self.new_rounds = self.new_rounds + 1 if self.round == "new" else 0
        self.round, self.failed_at = "", event.seq
        return self.new_rounds >= 2 and failure == first

    def _is_shrinking(self, event: Event, is_news: bool) -> bool:
        """A check's complaints, in whatever form, have got fewer twice running."""
        size, times = self.sizes.get(event.call.digest, (0, 0))
        # An output that loses more than half is more likely another fault, which is told in fewer words.
        has_shrunk = is_news and event.new.result <= FAMILIAR and size / 2 <= event.new.size < size
        times = times + 1 if has_shrunk else 0
        remember(self.sizes, event.call.digest, [event.new.size, times], _RECENT)
        return times >= 2

    def _compare_tests(self, tests: Tests) -> tuple[bool, bool]:
        for test in (*tests.fixed, *tests.dropped):
            self.failed_in.pop(test, None)
        for test in tests.failing:
            remember(self.failed_in, test, tests.scope, 2 * MAX_TEST_IDS)
        before = None if tests.partial else self.last_counts.get(tests.scope)
        eased = before is not None and tests.failed < before[1]
        if not tests.partial:
            remember(self.last_counts, tests.scope, [tests.passed, tests.failed], _RECENT)

        if tests.scope not in self.records:
            remember(self.records, tests.scope, [tests.passed, tests.failed], _RECENT)
            # The first run of a selection has nothing to beat, but if all of it passes, something new works.
            return not tests.failed and not tests.partial, eased
        # Only records count, so that to break a test and mend it again is not progress.
        most_passed, fewest_failed = self.records[tests.scope]
        is_comparable = not tests.partial and (bool(tests.fixed) or (before is not None and tests.passed >= before[0]))
        progressed = tests.passed > most_passed or (is_comparable and tests.failed < fewest_failed)
        if progressed or not fewest_failed:
            fewest_failed = tests.failed  # after a green run, the next failures are a new piece of work
        remember(self.records, tests.scope, [max(most_passed, tests.passed), fewest_failed], _RECENT)
        return progressed, eased
