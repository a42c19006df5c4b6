"""What tasks and days have spent, and what calls in flight have reserved."""

from sqlite3 import Connection
from typing import NamedTuple

from headway.core.errors import InputError
from headway.core.findings import BUDGET, CALL_CAP, DAILY_BUDGET
from headway.core.money import MICRO
from headway.core.policy import Policy, make_policy
from headway.core.processes import has_ended, this_process
from headway.core.runs import Run
from headway.journal import runs

# Where a crash cannot be seen (another container, Windows), a reservation lapses after this many seconds.
RESERVATION_LIFE = 15 * 60
# A waiting call asks again several times a second, so one that has not asked for this long has gone.
_PLACE_LIFE = 1.0
_PLACE = "first in line"


class Limit(NamedTuple):
    rule: str
    limit: int  # micro-dollars, or calls
    used: int


class Held(NamedTuple):
    amount: int
    own_calls: int
    other_calls: int


def limits(db: Connection, task_id: str, policy: Policy, now: float) -> list[Limit]:
    """The limits that are set. A task without its own takes the policy's, and none is above the workspace's."""
    query = """SELECT budget, max_calls, added_budget, granted_budget, cost, added_calls, granted_calls, model_calls
        FROM tasks WHERE id = ?"""
    budget, cap, *counts = db.execute(query, (task_id,)).fetchone() or (None, None, 0, 0, 0, 0, 0, 0)
    workspace, found = policy.workspace, []
    cap = policy.max_calls if cap is None else cap
    if cap is not None or workspace.max_calls is not None:
        found.append(_limit(CALL_CAP, cap, workspace.max_calls, *counts[3:]))
    budget = _micro(policy.budget_usd) if budget is None else budget
    if budget is not None or workspace.budget_usd is not None:
        found.append(_limit(BUDGET, budget, _micro(workspace.budget_usd), *counts[:3]))
    if policy.daily_budget_usd is not None or workspace.daily_budget_usd is not None:
        query = "SELECT added_budget, granted_budget, cost FROM days WHERE day = ?"
        today = db.execute(query, (_day(now),)).fetchone() or (0, 0, 0)
        found.append(_limit(DAILY_BUDGET, _micro(policy.daily_budget_usd), _micro(workspace.daily_budget_usd), *today))
    return found


def _limit(rule: str, local: int | None, workspace: int | None, added: int, granted: int, used: int) -> Limit:
    amounts = [amount + more for amount, more in ((local, added), (workspace, granted)) if amount is not None]
    return Limit(rule, min(amounts), used)


def _micro(usd: float | None) -> int | None:
    return None if usd is None else round(usd * MICRO)


def used(db: Connection, task_id: str) -> tuple[int, int]:
    """The task's cost and model calls in this journal."""
    cost, calls = db.execute("SELECT cost, model_calls FROM tasks WHERE id = ?", (task_id,)).fetchone() or (0, 0)
    return cost, calls


def charge(db: Connection, task_id: str, cost: int, calls: int, now: float) -> None:
    db.execute("UPDATE tasks SET cost = cost + ?, model_calls = model_calls + ? WHERE id = ?", (cost, calls, task_id))
    if cost:
        _add_to_day(db, now, cost, 0)


def raise_limits(db: Connection, run: Run, money: int, calls: int, now: float, granted: bool = False) -> list[str]:
    """Add to the limits of a run. Returns the ids of the runs that those limits have paused.

    What is `granted` comes from the workspace, which may hold limits that this journal knows nothing of.
    """
    policy = make_policy(runs.get_settings(db, run.id) or {})
    before = {limit.rule: limit.limit for limit in limits(db, run.task_id, policy, now)}
    is_set = {*before, run.halted_for} if granted else set(before)
    is_daily = DAILY_BUDGET in is_set and (run.halted_for == DAILY_BUDGET or BUDGET not in is_set)
    if money and not (granted or is_daily or BUDGET in is_set):
        raise InputError(f"run {run.id} has no budget to add to")
    if calls and not (granted or CALL_CAP in is_set):
        raise InputError(f"run {run.id} has no call cap to add to")
    if money and is_daily:
        _add_to_day(db, now, 0, money, money * granted)
    db.execute(
        """UPDATE tasks SET added_budget = added_budget + ?1, granted_budget = granted_budget + ?1 * ?3,
            added_calls = added_calls + ?2, granted_calls = granted_calls + ?2 * ?3 WHERE id = ?4""",
        (0 if is_daily else money, calls, granted, run.task_id),
    )
    raised = [DAILY_BUDGET if is_daily else BUDGET] * bool(money) + [CALL_CAP] * bool(calls)
    for limit in limits(db, run.task_id, policy, now):
        if limit.rule in raised and limit.limit == before[limit.rule] and not granted:
            raise InputError(f"the workspace sets this limit for run {run.id}; add to it on the dashboard")
    query = (
        "SELECT id FROM runs WHERE state = 'paused' AND halted_for = ?1 AND (task_id = ?2 OR ?1 = ?3) ORDER BY rowid"
    )
    return [row[0] for rule in raised for row in db.execute(query, (rule, run.task_id, DAILY_BUDGET))]


def reserve(db: Connection, task_id: str, amount: int, caller: str, now: float) -> int:
    query = "INSERT INTO reservations (task_id, amount, process, caller, expires_at) VALUES (?, ?, ?, ?, ?)"
    return db.execute(query, (task_id, amount, this_process(), caller, now + RESERVATION_LIFE)).lastrowid or 0


def release(db: Connection, reservation: int) -> None:
    db.execute("DELETE FROM reservations WHERE id = ?", (reservation,))


def held(db: Connection, task_id: str | None, caller: str, now: float) -> Held:
    """What is reserved for a task, or for the whole machine if that is None."""
    amount, calls, own_calls = db.execute(
        """SELECT total(amount), count(*), total(process = ?1 AND ?2 != '' AND instr(caller || '/', ?2 || '/') = 1)
        FROM reservations WHERE expires_at > ?3 AND coalesce(?4, task_id) = task_id""",
        (this_process(), caller, now, task_id),
    ).fetchone()
    return Held(int(amount), int(own_calls), calls - int(own_calls))


def first_in_line(db: Connection, task_id: str | None, now: float) -> float | None:
    """When the call that others must let pass began to wait, if there is one. None stands for the machine's line."""
    since, _, seen_at = (runs.get_note(db, task_id or "", _PLACE) or "").partition(" ")
    return float(since) if since and abs(now - float(seen_at)) < _PLACE_LIFE else None


def stand_in_line(db: Connection, task_id: str | None, since: float, now: float) -> None:
    runs.set_note(db, task_id or "", _PLACE, f"{since!r} {now!r}")


def leave_line(db: Connection, task_id: str | None) -> None:
    db.execute("DELETE FROM notes WHERE run_id = ? AND name = ?", (task_id or "", _PLACE))


def drop_abandoned(db: Connection, now: float) -> None:
    """Free what crashed callers reserved."""
    db.execute("DELETE FROM reservations WHERE expires_at <= ?", (now,))
    for [process] in db.execute(
        "SELECT DISTINCT process FROM reservations WHERE process != ?", (this_process(),)
    ).fetchall():
        if has_ended(process):
            db.execute("DELETE FROM reservations WHERE process = ?", (process,))


def lessons(db: Connection, task_id: str) -> tuple[int | None, int | None]:
    """The most tokens by which the task's inputs were underestimated, and its usual output. None before any call."""
    query = "SELECT hidden_input, usual_output FROM tasks WHERE id = ?"
    hidden_input, usual_output = db.execute(query, (task_id,)).fetchone() or (None, None)
    return hidden_input, usual_output


def learn(db: Connection, task_id: str, hidden_input: int, output: int) -> None:
    db.execute(
        """UPDATE tasks SET hidden_input = max(coalesce(hidden_input, 0), ?1),
            usual_output = (3 * coalesce(usual_output, ?2) + ?2) / 4 WHERE id = ?3""",
        (hidden_input, output, task_id),
    )


def _add_to_day(db: Connection, now: float, cost: int, budget: int, granted: int = 0) -> None:
    db.execute(
        """INSERT INTO days (day, cost, added_budget, granted_budget) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (day)
        DO UPDATE SET cost = cost + ?2, added_budget = added_budget + ?3, granted_budget = granted_budget + ?4""",
        (_day(now), cost, budget, granted),
    )


def _day(now: float) -> int:
    return int(now // 86_400)  # days begin at midnight UTC
