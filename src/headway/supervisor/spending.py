"""Budgets and call caps: a model call reserves its worst case before it is sent, and settles after."""

import time
from sqlite3 import Connection
from typing import NamedTuple
from weakref import WeakKeyDictionary

from headway.core.calls import Usage
from headway.core.events import Cause, Event
from headway.core.findings import BUDGET, CALL_CAP, FLAG, PAUSE, Decision
from headway.core.runs import PAUSED
from headway.core.text import preview
from headway.journal import budgets, destinations, runs, shared_calls, states
from headway.journal.budgets import Held, Limit
from headway.supervisor.limits import enforce, exhausted, pause
from headway.supervisor.recorder import Recorder

GO, WAIT = "go", "wait"

# Reserved for a call that states no maximum output.
UNSTATED_OUTPUT = 128_000
# Taken as a call's likely output until the task has had one.
_FIRST_OUTPUT = 200
# A gateway may add input of its own. Until one call has shown how much, this much is held.
_UNSEEN_INPUT = 200_000
# A call that has waited this many seconds is overtaken no more, or a flow of others could keep it out for ever.
_PATIENCE = 2.0
_LOST_COUNT = "The journal was damaged or deleted, and with it what this task had used. A resume counts from nothing."

# The id of the journal in which each run's calls were last counted.
_counted_in: "WeakKeyDictionary[Recorder, str]" = WeakKeyDictionary()


class ModelCall(NamedTuple):
    """A model call that is about to be sent."""

    model: str
    input_tokens: int  # an estimate
    most_input_tokens: int  # the most that the request's own content can come to
    max_output_tokens: int | None  # over all its choices; None when the call does not say
    # Names a caller whose open calls cannot settle while it waits. It never waits for them, nor for "caller/...".
    caller: str = ""
    service_tier: str = ""
    has_price: bool = True  # False when the reply will not tell what the call cost, whatever the model
    since: float = 0.0  # when it was first offered, the same each time; without this it never gains a place in line


class Admission(NamedTuple):
    """The answer to a `ModelCall`. Unless it is halted or must wait, hand it to `after_model` whatever happens."""

    decision: Decision
    call: ModelCall
    must_wait: bool = False  # it fits only once others have settled: ask again shortly
    counted: bool = False  # against the call cap
    reservation: int = 0
    shared: str = ""  # the id of its reservation on the service


class Costs(NamedTuple):
    likely: int
    worst: int  # with all the output that it may have
    held: int  # with the most input too, at its dearest, so that parallel callers' errors of estimate cannot add up


def weigh(costs: Costs, held: Held, limit: Limit, strict: bool) -> tuple[str, dict[str, object]]:
    """GO, WAIT, or PAUSE with its finding's details.

    A call may go beside the others if all their worst cases fit, or else alone.
    """
    left, needed = limit.limit - limit.used, costs.worst if strict else costs.likely
    if needed <= left:
        if held.amount + costs.held <= left:
            return GO, {}
        if held.other_calls:
            return WAIT, {}
        # The caller's own open calls cannot be waited for, so they must fit as well.
        needed += held.amount if strict else held.own_calls * costs.likely
        if needed <= left:
            return GO, {}
    return PAUSE, {"needed": needed, "pattern": "strict" if strict else "likely"}


def admit(recorder: Recorder, db: Connection, call: ModelCall, decision: Decision) -> Admission:
    now, task_id = time.time(), recorder.task.id
    limits = budgets.limits(db, task_id, recorder.policy, now)
    if limit := exhausted(limits, before_model=True):
        return Admission(pause(recorder, db, limit, decision), call)
    if limits and _has_lost_count(recorder, db):
        cause = Event("", at=now, cause=Cause(limits[0].rule))
        states.halt(db, recorder.journal.folder, recorder.run, PAUSED, _LOST_COUNT, cause)
        return Admission(Decision(PAUSED, _LOST_COUNT), call)
    money = [limit for limit in limits if limit.rule != CALL_CAP]
    costs = costs_of(recorder, db, call) if money and call.has_price else None
    if costs is None:
        decision = note_unpriced(recorder, db, call.model, decision)
        if decision.halted:
            return Admission(decision, call)
    else:
        budgets.drop_abandoned(db, now)
        for limit in money:
            if refused := _hold_back(recorder, db, call, costs, limit, decision):
                return refused
    budgets.charge(db, task_id, 0, 1, now)
    reservation = budgets.reserve(db, task_id, costs.held, call.caller, now) if costs else 0
    return Admission(decision, call, counted=True, reservation=reservation)


def _hold_back(
    recorder: Recorder, db: Connection, call: ModelCall, costs: Costs, limit: Limit, decision: Decision
) -> Admission | None:
    """None if the call may go: it fits, and no call that has waited longer stands in line."""
    now, scope = time.time(), recorder.task.id if limit.rule == BUDGET else None
    held = budgets.held(db, scope, call.caller, now)
    answer, details = weigh(costs, held, limit, recorder.policy.strict_budget)
    since, first = call.since or now, budgets.first_in_line(db, scope, now)
    if answer == WAIT:
        if now - since >= _PATIENCE and (first is None or since <= first):
            budgets.stand_in_line(db, scope, since, now)
        return Admission(decision, call, must_wait=True)
    if first == since:
        budgets.leave_line(db, scope)
    if answer == PAUSE:
        return Admission(pause(recorder, db, limit, decision, **details), call)
    # The first in line may be waiting for this caller's own open calls.
    if first is not None and first < since and not held.own_calls:
        return Admission(decision, call, must_wait=True)
    return None


def _has_lost_count(recorder: Recorder, db: Connection) -> bool:
    """A journal that was damaged or deleted begins again from nothing, which must not refill a budget unseen."""
    journal_id = destinations.journal_id(db)
    known, _counted_in[recorder] = _counted_in.get(recorder, journal_id), journal_id
    return known != journal_id


def account(
    recorder: Recorder,
    db: Connection,
    event: Event,
    model: str,
    usage: Usage | None,
    admission: Admission | None,
    decision: Decision,
) -> Decision:
    """Charge the model call that `event` records, and settle what it reserved."""
    is_new_call = not event.model.amends and not (admission and admission.counted)
    budgets.charge(db, recorder.task.id, event.model.cost or 0, is_new_call, event.at)
    if admission is not None:
        _settle(recorder, db, admission, None if event.model.estimated else usage)
    if event.model.cost is None:
        decision = note_unpriced(recorder, db, model, decision)
    return enforce(recorder, db, decision, before_model=False)


def _settle(recorder: Recorder, db: Connection, admission: Admission, usage: Usage | None) -> None:
    """`usage` is given only when it is the provider's own count."""
    if admission.reservation:
        budgets.release(db, admission.reservation)
    if admission.shared:
        shared_calls.end(db, admission.shared, was_sent=True)
    if usage is not None and usage.input:
        budgets.learn(db, recorder.task.id, max(usage.input - admission.call.most_input_tokens, 0), usage.output)


def note_unpriced(recorder: Recorder, db: Connection, model: str, decision: Decision) -> Decision:
    """Say, once for each model, that a budget cannot be held. Under `strict_budget` that pauses the run."""
    limits = budgets.limits(db, recorder.task.id, recorder.policy, time.time())
    limit = next((limit for limit in limits if limit.rule != CALL_CAP), None)
    if limit is None or decision.halted:
        return decision
    model = preview(model, 100)
    if recorder.policy.strict_budget:
        return pause(recorder, db, limit, decision, pattern="unpriced", model=model)
    if runs.get_note(db, recorder.run.id, f"unpriced {model}") is not None:
        return decision
    runs.set_note(db, recorder.run.id, f"unpriced {model}", "")
    params = {"limit": limit.limit, "used": limit.used, "pattern": "unpriced", "model": model}
    return recorder.act_on_limit(db, limit.rule, FLAG, params, decision)


def costs_of(recorder: Recorder, db: Connection, call: ModelCall) -> Costs | None:
    from headway.spend import price

    hidden, usual_output = budgets.lessons(db, recorder.task.id)
    most_output = UNSTATED_OUTPUT if call.max_output_tokens is None else call.max_output_tokens
    likely_input = call.input_tokens + (hidden or 0)
    most_input = call.most_input_tokens + (_UNSEEN_INPUT if hidden is None else hidden)
    likely_output, tier = min(most_output, _FIRST_OUTPUT if usual_output is None else usual_output), call.service_tier
    cases = (
        Usage(likely_input, likely_output, service_tier=tier),
        Usage(likely_input, most_output, service_tier=tier),
        Usage(most_input, most_output, cache_write=most_input, cache_write_long=most_input, service_tier=tier),
    )
    likely, worst, held = (price(call.model, usage, None, recorder.policy.prices) for usage in cases)
    if likely is None or worst is None or held is None:
        return None
    return Costs(likely, worst, max(worst, held))
