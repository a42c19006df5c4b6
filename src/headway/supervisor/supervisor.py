"""What front doors call."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from sqlite3 import Connection
from typing import Any, NamedTuple

from headway.core import faults
from headway.core.calls import ToolCall, ToolResult, Usage
from headway.core.events import Event
from headway.core.findings import Decision, Finding
from headway.core.fingerprints import Fingerprinter
from headway.core.runs import PAUSED, RUNNING, STOPPED, Run, Task
from headway.journal import Journal, budgets, log, runs, states
from headway.journal.markers import marker_path, read_marker
from headway.signals import reading
from headway.signals.testrunners import TestReport
from headway.supervisor import gate, spending
from headway.supervisor.recorder import Recorder
from headway.supervisor.spending import Admission, ModelCall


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
    A run that the journal does not know yet is added by whichever method first writes.
    """

    def __init__(
        self, journal: Journal, fingerprint: Fingerprinter, task: Task, run: Run, settings: Mapping[str, Any]
    ) -> None:
        self._recorder = Recorder(journal, fingerprint, task, run, settings)
        self.journal, self.policy, self.run_id = journal, self._recorder.policy, run.id
        self._fingerprint = fingerprint
        self._marker = marker_path(journal.folder, run.id)
        self._lost = False  # the last event could not be stored
        self._halt: Decision | None = None  # the last that was seen, for when the journal cannot be asked

    @property
    def task(self) -> Task:
        return self._recorder.task

    def start(self, process: str = "") -> Decision:
        """Begin the run, or take it up again if the journal knows its id. `process` names the agent's process."""
        return self._written(lambda db: self._recorder.start(db, process))

    def state(self) -> Decision:
        """Whether the run is halted. Changes nothing."""

        def read() -> Decision:
            with self.journal.reading() as db:
                return self._state(db)[0]

        return self._contained(read)

    def check(self, before_model: bool = True) -> Decision:
        """Whether the run may go on within its limits, with any text that waits for the agent."""

        def check() -> Decision:
            with self.journal.reading() as db:
                decision, has_message = self._state(db)
                limits = budgets.limits(db, self.task.id, self.policy, time.time())
            # Reading works on a full disk, so only a write can show that supervision is back.
            must_prove = self._lost and self.policy.fail_mode == "closed"
            if decision.halted or not (has_message or must_prove or spending.exhausted(limits, before_model)):
                return decision
            with self._writing() as db:
                db.execute("UPDATE runs SET last_at = ? WHERE id = ?", (time.time(), self.run_id))
                decision = spending.enforce(self._recorder, db, self._state(db)[0], before_model)
                return decision if decision.halted else decision._replace(nudge=runs.take_message(db, self.run_id))

        return self._contained(check)

    def before_tool(self, call: ToolCall, cwd: str | None = None) -> Decision:
        """Whether a tool call may run. With the folder that it would run in, the guard judges it too."""
        return self._gate(call, cwd, is_call=True)

    def guard(self, call: ToolCall, cwd: str) -> Decision:
        """The guard's answer alone, for a call that is counted elsewhere or not at all."""
        return self._gate(call, cwd, is_call=False)

    def after_tool(self, call: ToolCall, result: ToolResult, when: When = _NOW, rev: str | None = None) -> Decision:
        return self._observe(lambda: reading.tool_event(call, result, self._fingerprint), when, rev)

    def after_tests(self, report: TestReport, when: When = _NOW, rev: str | None = None) -> Decision:
        return self._observe(lambda: (reading.tests_event(report, self._fingerprint), report), when, rev)

    def after_input(self, text: str, when: When = _NOW) -> Decision:
        return self._observe(lambda: (reading.input_event(text, self._fingerprint), None), when)

    def before_model(self, call: ModelCall) -> Admission:
        """Count a model call against the limits and reserve its cost. Never blocks: see `Admission.must_wait`."""
        admission = None

        def admit() -> Decision:
            nonlocal admission
            with self._writing() as db:
                self._recorder.columns(db, "id")
                decision = self._state(db)[0]
                answer = (
                    Admission(decision, call) if decision.halted else spending.admit(self._recorder, db, call, decision)
                )
            admission = answer
            return admission.decision

        # A limit that cannot be checked must not be passed, whatever the fail mode.
        limits = (self.task.budget, self.task.max_calls, self.policy.budget_usd, self.policy.max_calls)
        is_limited = any(limit is not None for limit in (*limits, self.policy.daily_budget_usd))
        decision = self._contained(admit, "cannot hold the run's budget or call cap" if is_limited else "")
        return admission or Admission(decision, call)

    def after_model(
        self,
        model: str,
        usage: Usage | None,
        when: When = _NOW,
        *,
        admission: Admission | None = None,
        cost: int | None = None,
        estimated: bool = False,
        amends: bool = False,
        prompt: str | None = None,
        acted: bool | None = None,
        error: str = "",
    ) -> Decision:
        """Record a model call, and settle what it reserved.

        With no `usage` and no `cost` the call is shown as unpriced. `amends` adds tokens to an earlier call. `prompt`
        is the newest thing that the model was told, and `acted` whether its reply asked for a tool. `error` says why
        the provider gave no reply.
        """

        def read() -> tuple[Event, None]:
            from headway.spend import price

            event = reading.model_event(model, usage or Usage(), prompt, error, self._fingerprint)
            amount = cost
            if amount is None and usage is not None:
                amount = price(model, usage, when.at or None, self.policy.prices)
            return event._replace(acted=acted, cost=amount, estimated=estimated, amends=amends), None

        def account(db: Connection, event: Event, decision: Decision) -> Decision:
            is_new_call = not amends and not (admission and admission.counted)
            budgets.charge(db, self.task.id, event.cost or 0, is_new_call, event.at)
            if admission is not None:
                spending.settle(self._recorder, db, admission, None if estimated else usage)
            if event.cost is None:
                decision = spending.note_unpriced(self._recorder, db, model, decision)
            return spending.enforce(self._recorder, db, decision, before_model=False)

        return self._observe(read, when, then=account)

    def wait_for_user(self) -> None:
        """The agent has answered and waits for its user, so that its quiet is not silence. Any event ends this."""

        def mark(db: Connection) -> Decision:
            db.execute("UPDATE runs SET waiting = 1 WHERE id = ?", (self.run_id,))
            return self._state(db)[0]

        self._written(mark)

    def end(self, outcome: str | None = None, failed: bool = False, error: str = "", at: float | None = None) -> None:
        """Record that the agent has left the run. `error` describes the exception that ended it, if one did."""

        def end(db: Connection) -> Decision:
            crash = ToolCall("run", {}), ToolResult(error, is_error=True)
            event = reading.tool_event(*crash, self._fingerprint)[0] if error else None
            states.end(db, self._recorder.stored_run(db), outcome, failed, event, time.time() if at is None else at)
            return self._state(db)[0]

        self._written(end)

    def reason(self, finding: Finding) -> str:
        from headway.report.sentences import reason

        try:
            with self.journal.reading() as db:
                return reason(finding, log.events_at(db, finding.evidence))
        except Exception as fault:
            faults.contain(fault)
            return reason(finding, ())

    def _state(self, db: Connection) -> tuple[Decision, bool]:
        """The run's state, and whether a message waits for the agent."""
        query = "SELECT state, reason, steps, message IS NOT NULL FROM runs WHERE id = ?"
        state, reason, steps, has_message = db.execute(query, (self.run_id,)).fetchone() or (RUNNING, "", 0, False)
        if state in (PAUSED, STOPPED):
            # A stop may have reached only the marker.
            marked = self._marked_halt()
            return marked if marked and marked.state == STOPPED else Decision(state, reason), False
        # Calls that begin before any of them has ended see the same count of steps, and so share a turn.
        return self._marked_halt() or Decision(state, turn=steps + 1), has_message

    def _marked_halt(self) -> Decision | None:
        marker = read_marker(self._marker, self.run_id)
        return Decision(marker.state, marker.reason) if marker else None

    def _gate(self, call: ToolCall, cwd: str | None, is_call: bool) -> Decision:
        verdict = None

        def judge_and_record() -> Decision:
            nonlocal verdict
            # Judged before the lock is taken, since the guard may have to ask git.
            verdict = gate.judge(self._recorder, call, cwd) if cwd is not None else None
            with self._writing() as db:
                decision = spending.enforce(self._recorder, db, self._state(db)[0], before_model=False)
                if is_call and not decision.halted:
                    decision = gate.count_call(self._recorder, db, call, decision)
                if verdict is not None and not decision.halted and decision.refusal is None:
                    decision = gate.apply_verdict(self._recorder, db, call, cwd or "", verdict, decision)
            verdict = None
            return decision

        decision = self._contained(judge_and_record)
        # The journal failed. A destructive call is refused all the same.
        return decision if verdict is None else decision._replace(refusal=gate.refusal_for(verdict))

    def _observe(
        self,
        read: Callable[[], tuple[Event, TestReport | None]],
        when: When,
        rev: str | None = None,
        then: Callable[[Connection, Event, Decision], Decision] | None = None,
    ) -> Decision:
        def observe() -> Decision:
            try:
                event, report = read()
                event = event._replace(
                    step=when.step or 0,
                    at=round(time.time(), 3) if when.at is None else when.at,
                    seconds=round(when.seconds, 3),
                    turn=when.turn,
                    gap=self._lost,
                    rev=self._fingerprint(rev) if rev else "",
                )
                with self._writing() as db:
                    decision = self._recorder.append(db, event, report)
                    if then is not None:
                        decision = then(db, event, decision)
            except BaseException:
                self._lost = True
                raise
            self._lost = False
            return decision

        return self._contained(observe)

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        try:
            with self.journal.writing() as db:
                yield db
        except BaseException:
            self._recorder.forget()
            raise

    def _written(self, write: Callable[[Connection], Decision]) -> Decision:
        def work() -> Decision:
            with self._writing() as db:
                return write(db)

        return self._contained(work)

    def _contained(self, work: Callable[[], Decision], must_halt: str = "") -> Decision:
        try:
            decision = work()
        except Exception as fault:
            description = faults.contain(fault)
            if halt := self._marked_halt() or self._halt:
                return halt
            if self.policy.fail_mode == "closed":
                must_halt = "cannot supervise the run, and fail_mode is closed"
            return Decision(PAUSED, f"Headway {must_halt} ({description})") if must_halt else Decision()
        self._halt = Decision(decision.state, decision.reason) if decision.halted else None
        return decision
