"""pytest's console output, at any verbosity, with or without xdist."""

import re
from collections import Counter

from .command import Command, has_option, stopped_early
from .report import Tally, TestReport
from .text import counts, lines

_VERDICT = "PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS"
_COUNT = r"\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?|reruns?|subtests \w+)"
_TOTALS = re.compile(
    rf"(?:=+ )?(?:no tests ran|{_COUNT}(?:, \d+ [a-z -]+?)*) in \d+\.\d+(?:s| seconds)(?: \([^()]+\))?(?: =+)?$"
)
_PROGRESS = re.compile(r"(?:\S+ )?([.FEsxXR]+) *\[ *(\d+)%\]$")
_VERDICT_FIRST = re.compile(rf"(?:\[gw\d+\] (?:\[[ \d%/]+\] )?)?({_VERDICT}|SUBFAIL(?:ED)?(?:[(\[ ].*?[)\]])?) (\S.*)")
_ID_FIRST = re.compile(r"([^\s:]+\.\w+::[^\s\[]+(?:\[.*?\](?= |$))?)(?: <- \S+)?(?: (.*))?$")
_LONE_VERDICT = re.compile(rf"({_VERDICT})(?: \(.*)?(?: +\[[ \d%/]+\])?$")


def read(text: str, command: Command) -> list[TestReport]:
    arguments = command.arguments("pytest", "py.test")
    return [run.finish(arguments) for run in _runs(text) if run.is_pytest]


class _Run(Tally):
    def __init__(self) -> None:
        super().__init__("pytest")
        self.is_pytest = False
        self.has_header = False
        self.section = "progress"  # then "details", "captured" and "summary"
        self.totals: dict[str, int] | None = None
        self._marks: Counter[str] = Counter()
        self._percent = 0
        self._running = ""  # with -s, a test's output comes between its id and its verdict
        self._unloaded: set[str] = set()
        self._heading = ""
        self._in_failures = False
        self._ids_from_headings: set[str] = set()

    def banner(self, title: str) -> None:
        if title == "short test summary info":
            self.section, self.is_pytest = "summary", True
        elif title in ("FAILURES", "ERRORS", "PASSES", "XFAILURES") or title.startswith("warnings summary"):
            self.section, self._in_failures = "details", title == "FAILURES"

    def heading(self, title: str) -> None:
        self.section, self._heading = "details", ""
        if title.startswith("ERROR collecting "):
            self._unloaded.add(title.removeprefix("ERROR collecting "))
            self.is_pytest = True
        elif self._in_failures:
            self._heading = title

    def line(self, line: str) -> None:
        if line.startswith("!!!"):
            self.partial |= bool(re.search("Interrupt|stopping after|Exit", line))
        elif line.startswith("INTERNALERROR>"):
            self.partial = True
        elif self.section == "details" and self._heading and (place := re.match(r"([^\s:]+\.py):\d+:", line)):
            # The first frame under a heading is the test's own, which gives the file that the heading lacks.
            name, bracket, parameters = self._heading.partition("[")
            self._ids_from_headings.add(f"{place[1]}::{name.replace('.', '::')}{bracket}{parameters}")
            self._heading = ""
        elif self.section != "captured":
            self._result_line(line)

    def _result_line(self, line: str) -> None:
        if self._running and (found := _LONE_VERDICT.match(line)):
            self._verdict(self._running, found[1])
        elif found := _VERDICT_FIRST.match(line):
            if named := _ID_FIRST.match(found[2]):
                self._verdict(named[1], found[1])
            elif found[1] == "ERROR" and (file := re.match(r"(\S+\.py)(?: - |$)", found[2])):
                self._unloaded.add(file[1])
        elif self.section != "progress":
            return
        elif "::" in line and (found := _ID_FIRST.match(line)):
            self._running = found[1]
            if verdict := _LONE_VERDICT.search(found[2] or ""):
                self._verdict(found[1], verdict[1])
        elif line.endswith("%]") and (found := _PROGRESS.match(line)):
            self._marks.update(found[1])
            self._percent = int(found[2][:3])
            self.is_pytest = True
        elif line.startswith("collect") and " deselected" in line:
            self.filtered = True

    def _verdict(self, test: str, verdict: str) -> None:
        self._running = ""
        self.is_pytest = True
        if verdict in ("PASSED", "XPASS"):
            self.passing.add(test)
        elif verdict in ("SKIPPED", "XFAIL"):
            self.skipped.add(test)
        else:
            self.failing.add(test)
            self._marks["subtest"] += verdict.startswith("SUB")

    def finish(self, arguments: list[str]) -> TestReport:
        self.load_errors(len(self._unloaded))
        self.filtered |= has_option(arguments, "-k", "--lf", "--last-failed", "--deselect")
        self.filtered |= any("::" in word for word in arguments)
        totals = self.totals
        if totals is None and self._percent == 100 and not self.has_header:  # -qq prints no totals
            kinds = {"passed": ".", "failed": "F", "skipped": "s", "xfailed": "x", "xpassed": "X", "errors": "E"}
            totals = {kind: self._marks[mark] for kind, mark in kinds.items()}
        if not self.failing and (totals is None or totals.get("failed")):
            self.failing = self._ids_from_headings
        if totals is None:
            return self.report()
        failed = totals.get("failed", 0)
        if self._marks["subtest"]:  # each failing subtest is counted, and listed under its test's id
            failed = min(failed, len(self.failing))
        self.errors = max(self.errors, totals.get("error", 0) + totals.get("errors", 0))
        self.filtered |= "deselected" in totals
        options = ["-x" if re.fullmatch(r"-[vqsl]*x[vqsl]*", word) else word for word in arguments]
        self.partial |= stopped_early(options, failed + self.errors, "-x", "--exitfirst", "--maxfail", "--sw")
        passed = totals.get("passed", 0) + totals.get("xpassed", 0)
        report = self.report(passed, failed, totals.get("skipped", 0) + totals.get("xfailed", 0))
        if self.errors > len(self._unloaded) and not self.failing:
            return report._replace(failing_ids=None)  # tests failed in set-up, and their names were cut off
        return report


def _runs(text: str) -> list[_Run]:
    """Split into runs. What a test printed can look like totals, or be a whole inner session."""
    runs = [_Run()]
    inner_sessions = 0
    for line in lines(text):
        if not line:
            continue
        run = runs[-1]
        title = line.strip("= ") if line[0] == "=" else ""
        if title.endswith("test session starts"):
            if run.section == "captured" and run.totals is None:
                inner_sessions += 1
            else:
                runs.append(_Run())
                runs[-1].is_pytest = runs[-1].has_header = True
        elif " in " in line and _TOTALS.match(line):
            if inner_sessions:
                inner_sessions -= 1
            elif title or not run.has_header or run.section != "captured":
                run.totals, run.is_pytest = counts(line.replace(" subtests ", " subtests_")), True
                if run.section != "captured":
                    runs.append(_Run())
        elif inner_sessions:
            continue
        elif title and line.endswith("="):
            run.totals = None  # the report goes on, so those totals were a test's output
            run.banner(title)
        elif heading := re.fullmatch(r"_+ ([^_ ].*?|_\w.*?) _+", line) if line[0] == "_" else None:
            run.totals = None
            run.heading(heading[1])
        elif line.startswith("--") and line.lstrip("- ").startswith("Captured "):
            run.section = "captured"
        else:
            if run.section != "progress" and line.endswith("%]") and (run.totals or run.section == "summary"):
                runs.append(_Run())  # a quiet run has no header
            runs[-1].line(line)
    return runs
