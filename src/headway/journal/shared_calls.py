"""Model calls that are reserved on a service, from before they are sent until it has heard how they ended."""

import os
from sqlite3 import Connection
from typing import Any

from headway.core.processes import has_ended, this_process
from headway.journal.budgets import RESERVATION_LIFE

_AT_A_TIME = 200


def begin(db: Connection, destination: str, task_id: str, now: float) -> str:
    call_id = os.urandom(12).hex()
    query = "INSERT INTO shared_calls (id, destination, task_id, process, at) VALUES (?, ?, ?, ?, ?)"
    db.execute(query, (call_id, destination, task_id, this_process(), now))
    return call_id


def end(db: Connection, call_id: str, was_sent: bool) -> None:
    db.execute("UPDATE shared_calls SET sent = ? WHERE id = ?", (was_sent, call_id))


def settlements(db: Connection, destination: str, now: float) -> list[dict[str, Any]]:
    """What the service has yet to hear. A call whose process has gone may have been sent, so it counts."""
    query = """SELECT shared_calls.id, coalesce(cost, 0), sent, process, at
        FROM shared_calls LEFT JOIN tasks ON tasks.id = task_id WHERE destination = ?"""
    return [
        {"id": call_id, "spent": spent, "sent": sent != 0}
        for call_id, spent, sent, process, at in db.execute(query, (destination,)).fetchall()
        if sent is not None or now - at > RESERVATION_LIFE or has_ended(process)
    ][:_AT_A_TIME]


def forget(db: Connection, call_ids: list[str]) -> None:
    db.executemany("DELETE FROM shared_calls WHERE id = ?", [(call_id,) for call_id in call_ids])
