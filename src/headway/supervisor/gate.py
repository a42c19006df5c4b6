"""What a tool call must pass before it runs: the rate limit, then the guard."""

import json
import time
from sqlite3 import Connection
from typing import TYPE_CHECKING

from headway.core.calls import ToolCall
from headway.core.findings import FLAG, PAUSE, RATE_LIMIT, Decision, Refusal
from headway.core.text import preview
from headway.journal import grants, runs
from headway.signals import reading
from headway.supervisor.recorder import Recorder

if TYPE_CHECKING:
    from headway.guard import Denial

_MINUTE = 60


def count_call(recorder: Recorder, db: Connection, call: ToolCall, decision: Decision) -> Decision:
    """Count the call in the sliding minute. Refused calls are not counted, so a block lifts by itself."""
    limit, run_id, now = recorder.policy.rate_limit, recorder.run.id, int(time.time())
    stored, refused = recorder.columns(db, "recent_calls, refused_in_a_row")
    seconds = [pair for pair in json.loads(stored) if 0 <= now - pair[0] < _MINUTE]
    rate = sum(count for _, count in seconds) + 1
    if limit.enabled and rate > limit.block_above:
        db.execute("UPDATE runs SET refused_in_a_row = ? WHERE id = ?", (refused + 1, run_id))
        wait = seconds[0][0] + _MINUTE - now
        message = f"Headway refused this call: over {limit.block_above} tool calls a minute. Try again in {wait} s."
        recorder.audit(db, "BLOCK", f"rate-limit: {preview(call.name)} (rate: {rate}/min)")
        decision = _refuse(recorder, db, call, Refusal(RATE_LIMIT, message), decision, transient=True)
        if refused + 1 < limit.pause_after or decision.halted:
            return decision
        return recorder.act_on_limit(
            db, RATE_LIMIT, PAUSE, {"count": refused + 1, "limit": limit.block_above}, decision
        )

    if seconds and seconds[-1][0] == now:
        seconds[-1][1] += 1
    else:
        seconds.append([now, 1])
    db.execute(
        "UPDATE runs SET recent_calls = ?, refused_in_a_row = 0, waiting = 0, last_at = max(last_at, ?) WHERE id = ?",
        (json.dumps(seconds), now, run_id),
    )
    recorder.audit(db, "CALL", f"{preview(call.name)} (rate: {rate}/min)")
    if (
        limit.enabled
        and rate > limit.warn_above
        and now - int(runs.get_note(db, run_id, "rate warned") or 0) >= _MINUTE
    ):
        runs.set_note(db, run_id, "rate warned", str(now))
        warning = f"{rate} tool calls in the last minute; above {limit.block_above} they are refused"
        runs.post_message(db, run_id, f"Headway: you have made {warning}. Slow down, or do more in each call.")
        recorder.audit(db, "WARN", f"rate-limit: {warning}")
        return recorder.act_on_limit(db, RATE_LIMIT, FLAG, {"count": rate, "limit": limit.block_above}, decision)
    return decision


def refusal_for(denial: "Denial", code: str = "") -> Refusal:
    message = f"Headway refused this call ({denial.rule}). {denial.reason} {denial.alternative}"
    if code:
        message += f" If it is really needed, do not work around this: ask the user to run `headway allow {code}`"
        message += ", then make exactly the same call again."
    return Refusal(denial.rule, message, code)


def apply_denial(
    recorder: Recorder, db: Connection, call: ToolCall, cwd: str, denial: "Denial", decision: Decision
) -> Decision:
    """Refuse the call, unless a person has permitted exactly this call in this folder."""
    now = time.time()
    event = reading.refused_event(call, denial.rule, denial.reason, recorder.fingerprint)
    exact, shown = recorder.fingerprint(event.call, cwd), event.preview or event.tool
    if code := grants.use(db, exact, now):
        recorder.audit(db, "OVERRIDE", f"used {code} ({denial.rule}): {shown}")
        return decision
    code = grants.offer(db, recorder.run.id, exact, denial.rule, shown, now)
    recorder.audit(db, "BLOCK", f"{denial.rule}: {shown}")
    return _refuse(recorder, db, call, refusal_for(denial, code), decision, reason=denial.reason)


def _refuse(
    recorder: Recorder,
    db: Connection,
    call: ToolCall,
    refusal: Refusal,
    so_far: Decision,
    reason: str = "too many calls in a minute",
    transient: bool = False,
) -> Decision:
    """A refused call is a failed one: an agent that keeps trying it is in a loop like any other."""
    event = reading.refused_event(call, refusal.rule, reason, recorder.fingerprint)
    decision = recorder.append(db, event._replace(at=time.time(), turn=so_far.turn, transient=transient))
    return decision._replace(refusal=refusal, findings=(*so_far.findings, *decision.findings))
