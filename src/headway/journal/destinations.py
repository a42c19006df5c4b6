"""What the journal remembers of each destination: how far it has got, and its workspace's policy."""

import json
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

# Stands for `headway ui`, whose policy is for every run on the machine.
THIS_MACHINE = "this machine"


class Progress(NamedTuple):
    event: int = 0  # the last seq that has been dealt with
    finding: int = 0
    command: Sequence[float] = (0, 0)  # the number and the time of the last that was applied
    acks: Sequence[dict[str, Any]] = ()  # not yet delivered
    policy_version: int = 0
    was_reached: bool = False
    upload_at: float = 0.0  # not before this, as the service has asked
    # The present trouble, when it was last met, when the next try is due, and whether a person must mend it.
    problem: str = ""
    problem_at: float = 0.0
    retry_at: float = 0.0
    is_mistake: bool = False
    # Items that the service will never accept, and what it said of the last.
    rejected: int = 0
    rejection: str = ""


def journal_id(db: Connection) -> str:
    return str(db.execute("SELECT value FROM meta WHERE name = 'journal_id'").fetchone()[0])


def progress(db: Connection, destination: str) -> Progress:
    stored = _get(db, f"destination {destination}")
    return Progress(**{name: stored[name] for name in Progress._fields if name in stored})


def advance(db: Connection, destination: str, **changes: Any) -> None:
    name = f"destination {destination}"
    _set(db, name, _get(db, name) | changes)


def policy(db: Connection, destination: str) -> dict[str, Any]:
    return _get(db, f"policy {destination}")


def set_policy(db: Connection, destination: str, settings: dict[str, Any]) -> None:
    _set(db, f"policy {destination}", settings)


def _get(db: Connection, name: str) -> dict[str, Any]:
    row = db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return dict(json.loads(row[0])) if row else {}


def _set(db: Connection, name: str, value: dict[str, Any]) -> None:
    db.execute("INSERT OR REPLACE INTO meta (name, value) VALUES (?, ?)", (name, json.dumps(value)))
