"""Budgets and call caps that machines share, held as `supervisor.spending` holds a journal's own.

Call these inside `locking.writing`.
"""

import time
from typing import Any, NamedTuple

from headway.core.findings import BUDGET, CALL_CAP, PAUSE
from headway.journal.budgets import RESERVATION_LIFE, Held, Limit
from headway.server.runs import limits
from headway.server.runs.models import Journal, Reservation, Task
from headway.supervisor.limits import exhausted
from headway.supervisor.spending import GO, Costs, weigh


class Call(NamedTuple):
    id: str
    likely: int
    worst: int
    held: int  # 0 for a call with no price
    strict: bool
    caller: str


class Answer(NamedTuple):
    answer: str
    rule: str = ""
    params: dict[str, Any] | None = None


def reserve(journal: Journal, task: Task, spent: int, call: Call) -> Answer:
    """`spent` is all that the journal has spent on the task."""
    if journal.reservations.filter(uid=call.id).exists():
        return Answer(GO)  # the first answer was lost
    _report(task, journal, spent, calls=0)
    found = limits.limits(journal.workspace, task)
    if limit := exhausted(found, before_model=True):
        return _pause(limit)
    for limit in found:
        if limit.rule != CALL_CAP and call.held and (refused := _hold_back(journal, task, call, limit)):
            return refused
    _report(task, journal, spent, calls=1)
    expires_at = time.time() + RESERVATION_LIFE
    journal.reservations.create(uid=call.id, task=task, amount=call.held, caller=call.caller, expires_at=expires_at)
    return Answer(GO)


def settle(journal: Journal, reservation_id: str, spent: int, was_sent: bool) -> None:
    if reservation := journal.reservations.filter(uid=reservation_id).select_related("task").first():
        _report(reservation.task, journal, spent, calls=0 if was_sent else -1)
        reservation.delete()


def _report(task: Task, journal: Journal, spent: int, calls: int) -> None:
    share = limits.share_of(task, journal.pk)
    if calls or spent > share.cost:
        share.settled_at = time.time()
        limits.set_share(task, share, max(share.cost, spent), share.calls + calls)


def _hold_back(journal: Journal, task: Task, call: Call, limit: Limit) -> Answer | None:
    """None if the call may go."""
    workspace = journal.workspace
    open_calls = task.reservations if limit.rule == BUDGET else Reservation.objects.filter(task__workspace=workspace)
    others = list(open_calls.filter(expires_at__gt=time.time(), amount__gt=0))
    own_calls = sum(_is_own(other, journal, call.caller) for other in others)
    held = Held(sum(other.amount for other in others), own_calls, len(others) - own_calls)
    strict = call.strict or workspace.policy.get("strict_budget", False)
    answer, details = weigh(Costs(call.likely, call.worst, call.held), held, limit, strict)
    if answer == PAUSE:
        return _pause(limit, **details)
    return None if answer == GO else Answer(answer)


def _is_own(other: Reservation, journal: Journal, caller: str) -> bool:
    return other.journal_id == journal.pk and bool(caller) and f"{other.caller}/".startswith(f"{caller}/")


def _pause(limit: Limit, **details: object) -> Answer:
    return Answer(PAUSE, limit.rule, {"limit": limit.limit, "used": limit.used, **details})
