"""The one path that every agent takes: signals, rules, spend and the journal meet here and nowhere else."""

import json
import time
from collections.abc import Callable, Mapping
from sqlite3 import Connection
from typing import Any, NamedTuple

from headway.core import faults
from headway.core.calls import ToolCall, ToolResult, Usage
from headway.core.events import SIGNALS_VERSION, START, STEP_TYPES, Event
from headway.core.findings import NUDGE, PAUSE, Decision, Finding
from headway.core.fingerprints import Fingerprinter
from headway.core.policy import make_policy
from headway.core.runs import COMPLETED, FAILED, PAUSED, RUNNING, STOPPED, Run, Task
from headway.journal import Journal, log, runs, states
from headway.journal.markers import Marker, marker_path, read_marker, write_marker
from headway.journal.pruning import prune
from headway.rules.detector import Detector
from headway.signals import reading
from headway.signals.testresults import compare
from headway.signals.testrunners import TestReport

# A fresh process reads the snapshot and at most this many events.
_SNAPSHOT_EVERY = 16
# With no usable snapshot, the rules' state is rebuilt from this many of the latest events.
_REBUILD_FROM = 2_000


class When(NamedTuple):
    """Where a call stands in its run. Live callers give a turn and a duration; replay gives the step and time."""

    turn: int = 0
    seconds: float = 0.0
    step: int | None = None
    at: float | None = None


_NOW = When()


class Supervisor:
    """Supervises one run. Any number of these, in any threads and processes, may stand for the same run.

    No method raises for a fault of Headway's own: the call goes unsupervised or, with `fail_mode = "closed"`, halts.
    """

    def __init__(
        self, journal: Journal, fingerprint: Fingerprinter, task: Task, run: Run, settings: Mapping[str, Any]
    ) -> None:
        self.policy = make_policy(settings)
        self.journal, self.task, self.run = journal, task, run._replace(mode=self.policy.mode)
        self._as_new = self.run._replace(last_at=run.started_at)
        self._fingerprint, self._settings = fingerprint, settings
        self._marker = marker_path(journal.folder, run.id)
        self._detector: Detector | None = None
        self._lost = False  # the last event could not be stored
        self._halt: Decision | None = None  # the last that was seen, for when the journal cannot be asked

    def start(self) -> Decision:
        """Begin the run, or take it up again if the journal knows its id."""
        return self._contained(self._start)

    def check(self, take_message: bool = True) -> Decision:
        """Whether the run may go on, with any text that waits for the agent."""
        return self._contained(lambda: self._check(take_message))

    def before_tool(self, call: ToolCall) -> Decision:
        return self.check(take_message=False)

    def after_tool(self, call: ToolCall, result: ToolResult, when: When = _NOW, rev: str | None = None) -> Decision:
        return self._observe(lambda: reading.tool_event(call, result, self._fingerprint), when, rev)

    def after_tests(self, report: TestReport, when: When = _NOW, rev: str | None = None) -> Decision:
        return self._observe(lambda: (reading.tests_event(report, self._fingerprint), report), when, rev)

    def after_model(
        self,
        model: str,
        usage: Usage | None,
        when: When = _NOW,
        *,
        cost: int | None = None,
        prompt: str | None = None,
        acted: bool | None = None,
    ) -> Decision:
        """`prompt` is the newest thing that the model was told, and `acted` whether its reply asked for a tool."""

        def read() -> tuple[Event, None]:
            from headway.spend import price

            event = reading.model_event(model, usage or Usage(), prompt, self._fingerprint)
            if cost is None and usage is not None:
                return event._replace(acted=acted, cost=price(model, usage, when.at or None, self.policy.prices)), None
            return event._replace(acted=acted, cost=cost), None

        return self._observe(read, when)

    def after_input(self, text: str, when: When = _NOW) -> Decision:
        return self._observe(lambda: (reading.input_event(text, self._fingerprint), None), when)

    def end(self, outcome: str | None = None, failed: bool = False, error: str = "", at: float | None = None) -> None:
        """Record that the agent has left the run. `error` describes the exception that ended it, if one did."""

        def end() -> Decision:
            crash = ToolCall("run", {}), ToolResult(error, is_error=True)
            event = reading.tool_event(*crash, self._fingerprint)[0] if error else None
            with self.journal.writing() as db:
                states.end(db, self._stored_run(db), outcome, failed, event, time.time() if at is None else at)
            return Decision()

        self._contained(end)

    def reason(self, finding: Finding) -> str:
        from headway.report.sentences import reason

        try:
            with self.journal.reading() as db:
                return reason(finding, log.events_at(db, finding.evidence))
        except Exception as fault:
            faults.contain(fault)
            return reason(finding, ())

    def _contained(self, work: Callable[[], Decision]) -> Decision:
        try:
            decision = work()
        except Exception as fault:
            description = faults.contain(fault)
            if halt := self._marked_halt() or self._halt:
                return halt
            if self.policy.fail_mode == "closed":
                return Decision(PAUSED, f"Headway cannot supervise the run, and fail_mode is closed ({description})")
            return Decision()
        self._halt = Decision(decision.state, decision.reason) if decision.halted else None
        return decision

    def _marked_halt(self) -> Decision | None:
        marker = read_marker(self._marker, self.run.id)
        return Decision(marker.state, marker.reason) if marker else None

    def _start(self) -> Decision:
        with self.journal.writing() as db:
            is_new = runs.get_run(db, self.run.id) is None
            self.run = self._stored_run(db)
            self.task = runs.get_task(db, self.run.task_id) or self.task
            event = Event(START, at=self.run.started_at if is_new else time.time())
            if not is_new:
                self._take_up(db)
            elif self.run.parent_id is None:
                prune(db, self.journal.folder, self.policy.keep_days, time.time())
                query = "SELECT failure, failure_preview, failed_runs FROM tasks WHERE id = ? AND failed_runs"
                if row := db.execute(query, (self.run.task_id,)).fetchone():
                    event = event._replace(failure=row[0], error=row[1], failed_runs=row[2])
            return self._append(db, event)

    def _take_up(self, db: Connection) -> None:
        db.execute(
            "UPDATE runs SET mode = ?, settings = ? WHERE id = ?",
            (self.policy.mode, json.dumps(self._settings), self.run.id),
        )
        if self.run.state in (COMPLETED, FAILED):
            db.execute("UPDATE runs SET state = ?, outcome = NULL WHERE id = ?", (RUNNING, self.run.id))

    def _stored_run(self, db: Connection) -> Run:
        """The run's row, which is added if this is its start, or if the journal has been replaced since."""
        if stored := runs.get_run(db, self.run.id):
            return stored
        if runs.get_task(db, self.task.id) is None:
            runs.save_task(db, self.task, time.time())
        run = self._as_new
        parent = runs.get_run(db, run.parent_id) if run.parent_id else None
        if parent is not None and parent.state in (PAUSED, STOPPED):
            write_marker(
                self.journal.folder, Marker(run.id, parent.state, parent.reason, parent.halted_by or parent.id)
            )
            run = run._replace(state=parent.state, reason=parent.reason, halted_by=parent.halted_by)
        run = states.with_marker(self.journal.folder, run)
        runs.add_run(db, run, json.dumps(self._settings))
        self._detector = None
        return run

    def _check(self, take_message: bool) -> Decision:
        if self._lost and self.policy.fail_mode == "closed":
            # Reading works on a full disk, so only a write can show that supervision is back.
            with self.journal.writing() as db:
                db.execute("UPDATE runs SET last_at = ? WHERE id = ?", (time.time(), self.run.id))
        with self.journal.reading() as db:
            query = "SELECT state, reason, steps, message IS NOT NULL FROM runs WHERE id = ?"
            state, reason, steps, has_message = db.execute(query, (self.run.id,)).fetchone() or (RUNNING, "", 0, False)
        if state in (PAUSED, STOPPED):
            return Decision(state, reason)
        if halt := self._marked_halt():
            return halt
        message = None
        if has_message and take_message:
            with self.journal.writing() as db:
                message = runs.take_message(db, self.run.id)
        # Calls that begin before any of them has ended see the same count of steps.
        return Decision(state, nudge=message, turn=steps + 1)

    def _observe(
        self, read: Callable[[], tuple[Event, TestReport | None]], when: When, rev: str | None = None
    ) -> Decision:
        def observe() -> Decision:
            gap = self._lost
            try:
                event, report = read()
                event = event._replace(
                    step=when.step or 0,
                    at=round(time.time(), 3) if when.at is None else when.at,
                    seconds=round(when.seconds, 3),
                    turn=when.turn,
                    gap=gap,
                    rev=self._fingerprint(rev) if rev else "",
                )
                with self.journal.writing() as db:
                    decision = self._append(db, event, report)
            except BaseException:
                # The rules may have seen an event that the journal did not keep.
                self._lost, self._detector = True, None
                raise
            self._lost = False
            return decision

        return self._contained(observe)

    def _append(self, db: Connection, event: Event, report: TestReport | None = None) -> Decision:
        """Store an event and judge it, inside the caller's transaction."""
        query = "SELECT state, reason, outcome, steps, last_seq FROM runs WHERE id = ?"
        row = db.execute(query, (self.run.id,)).fetchone()
        if row is None:
            self._stored_run(db)
            row = db.execute(query, (self.run.id,)).fetchone()
        state, reason, outcome, steps, last_seq = row
        if state in (COMPLETED, FAILED) and outcome is None:
            # One of several processes left its `with` block, and another is still at work.
            state = RUNNING
            db.execute("UPDATE runs SET state = ? WHERE id = ?", (state, self.run.id))

        detector = self._caught_up(db, last_seq)
        tests = event.tests
        if tests is not None and report is not None:
            tests = compare(tests, report, detector.work.failed_in, detector.work.last_counts, self._fingerprint)
        step = event.step or (steps + 1 if event.type in STEP_TYPES else 0)
        event = event._replace(step=step, tests=tests, key=self._fingerprint.key_id, version=SIGNALS_VERSION)
        event = log.append(db, self.run.id, event)
        findings = tuple(log.add_finding(db, self.run.id, finding) for finding in detector.observe(event))
        if steps % _SNAPSHOT_EVERY == _SNAPSHOT_EVERY - 1:
            log.save_snapshot(db, self.run.id, detector.seq, detector.snapshot())

        for finding in findings:
            if finding.enforced and state not in (PAUSED, STOPPED):
                state, reason = self._act(db, finding) or (state, reason)
        return Decision(state, reason, findings=findings)

    def _act(self, db: Connection, finding: Finding) -> tuple[str, str] | None:
        """Nudge or pause. Returns the run's new state and the reason, if it has one."""
        from headway.report import sentences

        evidence = log.events_at(db, finding.evidence)
        if finding.action == NUDGE:
            runs.post_message(db, self.run.id, sentences.nudge_text(finding, evidence))
        if finding.action != PAUSE:
            return None
        reason = sentences.reason(finding, evidence)
        states.halt(db, self.journal.folder, self.run, PAUSED, reason, Event("", at=finding.at, actor=finding.rule))
        return PAUSED, reason

    def _caught_up(self, db: Connection, last_seq: int) -> Detector:
        """The detector, once it has seen what other processes have added to the run."""
        detector = self._detector
        if detector is not None and detector.seq == last_seq:
            return detector
        if detector is None or detector.seq > last_seq:
            detector = Detector(self.policy)
        if saved := log.snapshot(db, self.run.id, after=detector.seq):
            detector.restore(saved)
        for event in log.events(db, self.run.id, after=detector.seq, last=_REBUILD_FROM):
            detector.observe(event)
        self._detector = detector
        return detector
