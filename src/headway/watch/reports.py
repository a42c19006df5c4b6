"""Follows the JUnit files that a program writes, and gathers those of one test run."""

import glob
import os
import stat
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from headway.core.errors import InputError
from headway.signals.testrunners import TestReport, junit, merge, read_junit

SETTLE_SECONDS = 1.0
_COARSEST_CLOCK = 2.0  # of a file system, in seconds


class TestRun(NamedTuple):
    report: TestReport
    rev: str  # of the work tree, when the result came


class Reports:
    """Made before the program starts: whatever is there by then is stale."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [os.path.expanduser(pattern) for pattern in patterns]
        self._started = time.time()
        self._stamps = self._look()
        self.paths = set(self._stamps)
        self.has_read_any = False
        self.problem = ""  # with the last file that could not be read
        self.written_at = -float("inf")
        self._batch: dict[str, TestReport] = {}
        self._unreadable: set[str] = set()
        self._rev = ""

    def poll(self, now: float, revision: Callable[[], str]) -> list[TestRun]:
        stamps = self._look()
        changed = [path for path, stamp in stamps.items() if stamp != self._stamps.get(path)]
        self._stamps = stamps
        self.paths = {*stamps, *self._batch}
        done: list[TestRun] = []
        rev = ""
        for path in sorted(changed, key=stamps.__getitem__):
            if stamps[path][0] < (self._started - _COARSEST_CLOCK) * 1e9:
                continue  # an old report that was moved or copied here
            self.written_at = now
            report = self._read(path)
            rev = rev or (revision() if report else "")
            if path in self._batch or (report and rev != self._rev and self._repeats_a_test(report)):
                done += self.close()
            if report is None:
                self._unreadable.add(path)
            else:
                self._unreadable.discard(path)
                self._batch[path], self._rev, self.has_read_any = report, rev, True
        is_only_file = len(self._patterns) == 1 and os.path.abspath(self._patterns[0]) in self._batch
        # A file that is still open may belong to a slow suite, but may also never be finished.
        patience = SETTLE_SECONDS * (5 if self._unreadable else 1)
        return done + self.close() if is_only_file or now - self.written_at >= patience else done

    def close(self) -> list[TestRun]:
        batch, is_cut = list(self._batch.values()), bool(self._unreadable & self._stamps.keys())
        self._batch, self._unreadable = {}, set()
        if not batch:
            return []
        report = merge(batch)
        return [TestRun(report._replace(partial=report.partial or is_cut), self._rev)]

    def _repeats_a_test(self, report: TestReport) -> bool:
        tests = {*report.passing_ids, *(report.failing_ids or ())}
        earlier = self._batch.values()
        return any(not tests.isdisjoint((*each.passing_ids, *(each.failing_ids or ()))) for each in earlier)

    def _read(self, path: str) -> TestReport | None:
        try:
            with open(path, "rb") as file:
                return read_junit(file.read(min(self._stamps[path][1], junit.MAX_BYTES + 1)))
        except (OSError, InputError) as error:
            self.problem = f"{path}: {getattr(error, 'strerror', None) or error}"
            return None

    def _look(self) -> dict[str, tuple[int, int, int]]:
        stamps = {}
        for pattern in self._patterns:
            if os.path.isdir(pattern):
                pattern = os.path.join(glob.escape(pattern), "**", "*.xml")
            for path in [pattern] if os.path.exists(pattern) else glob.iglob(pattern, recursive=True):
                try:
                    found = os.stat(path)
                except OSError:
                    continue
                if stat.S_ISREG(found.st_mode):
                    stamps[os.path.abspath(path)] = (found.st_mtime_ns, found.st_size, found.st_ino)
        return stamps
