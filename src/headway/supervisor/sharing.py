"""Limits that several machines share. A call that fits this journal's own is then reserved on the service.

This is the only place where an agent waits for the network.
"""

import os
import time
from sqlite3 import Connection
from threading import Thread
from typing import Any, NamedTuple

from headway.core import faults
from headway.core.events import Cause, Event
from headway.core.findings import BUDGET, CALL_CAP, DAILY_BUDGET, Decision
from headway.core.runs import PAUSED
from headway.journal import budgets, destinations, runs, shared_calls, states
from headway.journal.budgets import Limit
from headway.supervisor import spending
from headway.supervisor.limits import pause
from headway.supervisor.recorder import Recorder
from headway.supervisor.spending import Admission, Costs, ModelCall
from headway.sync import Remote, outgoing
from headway.sync.service import Service, ServiceError

WAIT_SECONDS = 2.0
# The service is left alone for this long after it has failed to answer, or has said that there is no limit.
REST_SECONDS = 15.0
_NO_COSTS = Costs(0, 0, 0)
_UNREACHED = "The service cannot be asked about the shared budget, and strict_budget is on."
_SALT = os.urandom(6).hex()


class _Answer(NamedTuple):
    word: str  # go, wait or pause
    limits: list[Limit]
    exceeded: Limit | None = None
    details: dict[str, Any] = {}  # noqa: RUF012


class Sharing:
    def __init__(self, recorder: Recorder, remote: Remote) -> None:
        self._recorder, self._journal, self._id = recorder, recorder.journal, remote.id
        self._service = Service(remote.load(), WAIT_SECONDS)
        self._ask_at = 0.0
        self._is_away = False
        # The limits as the service last gave them, with only what others had used.
        self._known: list[Limit] = []

    def admit(self, admission: Admission) -> Admission:
        """`admission` is the journal's own yes, which is taken back if the service says otherwise."""
        with self._journal.reading() as db:
            costs = spending.costs_of(self._recorder, db, admission.call) if admission.call.has_price else None
        answer, call_id = self._ask(admission.call, costs or _NO_COSTS, counted=1)
        with self._journal.writing() as db:
            decision = self._obey(db, answer, costs or _NO_COSTS, admission.decision, counted=1)
            must_wait = answer is not None and answer.word == "wait"
            if not (decision.halted or must_wait):
                return admission._replace(shared=call_id)
            budgets.release(db, admission.reservation)
            budgets.charge(db, self._recorder.task.id, 0, -1, time.time())
            shared_calls.end(db, call_id, was_sent=False)
            return Admission(decision, admission.call, must_wait)

    def check(self, decision: Decision) -> Decision:
        """For an agent that reports its calls after making them: pause it if a shared limit is used up."""
        answer, call_id = self._ask(ModelCall("", 0, 0, 0), _NO_COSTS, counted=0)
        with self._journal.writing() as db:
            shared_calls.end(db, call_id, was_sent=False)
            return self._obey(db, answer, _NO_COSTS, decision, counted=0)

    def _ask(self, call: ModelCall, costs: Costs, counted: int) -> tuple[_Answer | None, str]:
        """The answer, if one came, and the id that must be settled. `counted` calls are charged here but not made."""
        if time.monotonic() < self._ask_at:
            return None, ""
        recorder, now = self._recorder, time.time()
        with self._journal.writing() as db:
            spent, calls = budgets.used(db, recorder.task.id)
            settled = shared_calls.settlements(db, self._id, now)
            call_id = shared_calls.begin(db, self._id, recorder.task.id, now)
            question = {
                "journal": destinations.journal_id(db),
                "id": call_id,
                "task": outgoing.task(runs.get_task(db, recorder.task.id) or recorder.task, recorder.settings),
                "spent": spent,
                "strict": recorder.policy.strict_budget,
                "caller": call.caller and f"{_SALT} {os.getpid()} {call.caller}",
                "settled": settled,
                **costs._asdict(),
            }
        answer = self._post(question)
        self._is_away = answer is None
        if answer is None or not answer.limits:
            self._ask_at = time.monotonic() + REST_SECONDS
        if answer is not None:
            calls += (answer.word == "go") - counted
            self._known = _moved(answer.limits, -spent, -calls)
            with self._journal.writing() as db:
                shared_calls.forget(db, [each["id"] for each in settled] + [call_id] * (answer.word != "go"))
        return answer, call_id

    def _post(self, question: dict[str, Any]) -> _Answer | None:
        """On a thread, since a socket's timeout covers neither a name's lookup nor an answer that trickles."""
        outcome: list[_Answer | str] = []

        def post() -> None:
            try:
                outcome.append(_read(self._service.post("reserve", question, "answer")))
            except (ServiceError, KeyError, TypeError, ValueError) as error:
                outcome.append(str(error) if isinstance(error, ServiceError) else "its answer cannot be read")

        thread = Thread(target=post, daemon=True)
        thread.start()
        thread.join(WAIT_SECONDS)
        result = outcome[0] if outcome else f"no answer in {WAIT_SECONDS:g} s"
        if isinstance(result, _Answer):
            return result
        if self._is_limited():
            faults.warn_once(f"shared limits are held on this machine alone for now: {result}", f"share {self._id}")
        return None

    def _obey(self, db: Connection, answer: _Answer | None, costs: Costs, decision: Decision, counted: int) -> Decision:
        recorder = self._recorder
        run = recorder.stored_run(db)
        if (meanwhile := Decision(run.state, run.reason)).halted:
            return meanwhile
        if answer is not None and answer.exceeded:
            return pause(recorder, db, answer.exceeded, decision, **answer.details)
        if answer is not None or not self._is_away:
            return decision
        if recorder.policy.strict_budget and self._is_limited():
            states.halt(
                db, self._journal.folder, run, PAUSED, _UNREACHED, Event("", at=time.time(), cause=Cause(BUDGET))
            )
            return Decision(PAUSED, _UNREACHED)
        # In an outage, this machine may use what was left at the last answer.
        spent, calls = budgets.used(db, recorder.task.id)
        for limit in _moved(self._known, spent, calls - counted):
            if limit.used >= limit.limit:
                return pause(recorder, db, limit, decision)
            if limit.rule != CALL_CAP and limit.used + costs.likely > limit.limit:
                return pause(recorder, db, limit, decision, needed=costs.likely, pattern="likely")
        return decision

    def _is_limited(self) -> bool:
        return bool(self._known) or self._recorder.is_limited


def _moved(limits: list[Limit], money: int, calls: int) -> list[Limit]:
    return [each._replace(used=each.used + (calls if each.rule == CALL_CAP else money)) for each in limits]


def _read(answer: dict[str, Any]) -> _Answer:
    rules = (BUDGET, DAILY_BUDGET, CALL_CAP)
    limits = [
        Limit(each["rule"], int(each["limit"]), int(each["used"])) for each in answer["limits"] if each["rule"] in rules
    ]
    if answer["answer"] in ("go", "wait"):
        return _Answer(answer["answer"], limits)
    params = answer["params"]
    exceeded = Limit(rules[rules.index(answer["rule"])], int(params["limit"]), int(params["used"]))
    if exceeded.used >= exceeded.limit:
        return _Answer("pause", limits, exceeded)
    pattern = "strict" if params["pattern"] == "strict" else "likely"
    return _Answer("pause", limits, exceeded, {"needed": int(params["needed"]), "pattern": pattern})
