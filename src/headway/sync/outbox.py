"""Reads the next upload from the journal."""

import json
import os
from functools import cached_property
from sqlite3 import Connection
from typing import Any, NamedTuple

from headway.core.destination import Destination
from headway.core.fingerprints import Fingerprinter, machine_key
from headway.core.runs import Task
from headway.journal import destinations, runs
from headway.sync import outgoing
from headway.sync.outgoing import Item, Privacy

MOST_EVENTS = 1_000
# Of findings, of overrides, of changed runs, and of the runs among the events. The service takes 500 in a list.
_MOST_OTHERS = 120
# Under the megabyte that reverse proxies commonly allow.
_MOST_BYTES = 700_000
_RUN_COLUMNS = (
    "id, task_id, parent_id, title, agent, project, mode, settings, state, reason, halted_for, outcome, waiting, "
    "started_at, last_at, last_seq"
)


class Batch(NamedTuple):
    lists: dict[str, list[Item]]
    cursor: dict[str, int]  # where the destination stands once it has these
    rows: dict[str, Item]  # of the runs, as the journal has them
    is_last: bool

    @property
    def size(self) -> int:
        return sum(map(len, self.lists.values()))


class Outbox:
    def __init__(self, folder: str | None, destination: Destination, own_runs_only: bool) -> None:
        self._folder, self._destination, self._own_runs_only = folder, destination, own_runs_only
        self._is_ours = f"runs.destination = '{destination.id}'" if own_runs_only else "1"
        # A run's row can change with no event, so those of unfinished runs are compared with what was last sent.
        self._sent_rows: dict[str, Item] = {}

    def next(self, db: Connection, most: int) -> Batch:
        db.execute("BEGIN")  # one moment's view, so that no finding is ahead of its evidence
        try:
            return self._read(db, most)
        finally:
            db.execute("ROLLBACK")

    def mark_sent(self, db: Connection, batch: Batch) -> None:
        destinations.advance(db, self._destination.id, **batch.cursor)
        self._sent_rows |= batch.rows

    def _read(self, db: Connection, most: int) -> Batch:
        done, most_others = destinations.progress(db, self._destination.id), min(most, _MOST_OTHERS)
        events, event_cursor, is_last = self._events(db, done.event, most)
        findings: list[Item] = []
        overrides: list[Item] = []
        cursor = {"event": event_cursor}
        if is_last:
            findings, cursor["finding"], is_last = self._after(db, "findings", done.finding, most_others)
        if is_last:
            overrides, cursor["override"], is_last = self._after(db, "grants", done.override, most_others)
        for row in findings:
            row.update(evidence=json.loads(row["evidence"]), params=json.loads(row["params"]))
        changed = self._changed_runs(db)
        wanted = {*(run_id for _, run_id, _ in events), *(row["run_id"] for row in findings + overrides)}
        wanted.update(changed[:most_others])
        query = f"SELECT {_RUN_COLUMNS} FROM runs WHERE id IN ({', '.join('?' * len(wanted))}) ORDER BY rowid"
        rows = {row["id"]: row for row in _rows(db, query, *wanted)}

        lists: dict[str, list[Item]] = {"runs": []}
        privacy = {}
        for run_id, row in rows.items():
            settings = json.loads(row["settings"])
            privacy[run_id] = self._privacy(settings)
            task = runs.get_task(db, row["task_id"]) or Task(row["task_id"], row["title"])
            lists["runs"].append(outgoing.run(row, settings, task, privacy[run_id]))
        lists["events"] = [outgoing.event(run_id, seq, record, privacy[run_id]) for seq, run_id, record in events]
        lists["findings"] = [outgoing.finding(row, privacy[row["run_id"]]) for row in findings]
        lists["overrides"] = [outgoing.override(row, privacy[row["run_id"]]) for row in overrides]
        moved = {name: value for name, value in cursor.items() if value != getattr(done, name)}
        return Batch(lists, moved, rows, is_last and len(changed) <= most_others)

    def _events(self, db: Connection, after: int, most: int) -> tuple[list[tuple[int, str, Item]], int, bool]:
        """The next events, the cursor after them, and whether they are the last."""
        query = f"""SELECT seq, run_id, record FROM events CROSS JOIN runs ON runs.id = run_id
            WHERE seq > ? AND {self._is_ours} ORDER BY seq LIMIT ?"""
        events: list[tuple[int, str, Item]] = []
        run_ids: set[str] = set()
        size = 0
        for seq, run_id, text in db.execute(query, (after, most + 1)).fetchall():
            if len(events) == most or size >= _MOST_BYTES or len(run_ids) == _MOST_OTHERS:
                return events, events[-1][0], False
            events.append((seq, run_id, _record(text)))
            run_ids.add(run_id)
            size += len(text) + len(run_id)
        return events, max(after, destinations.last_seq(db)), True

    def _after(self, db: Connection, table: str, after: int, most: int) -> tuple[list[Item], int, bool]:
        """The same for a table whose rows are numbered by `id`."""
        query = f"""SELECT {table}.* FROM {table} CROSS JOIN runs ON runs.id = run_id
            WHERE {table}.id > ? AND {self._is_ours} ORDER BY {table}.id LIMIT ?"""
        rows = _rows(db, query, after, most + 1)
        if len(rows) > most:
            return rows[:most], rows[most - 1]["id"], False
        return rows, max(after, db.execute(f"SELECT max(id) FROM {table}").fetchone()[0] or 0), True

    def _changed_runs(self, db: Connection) -> list[str]:
        query = f"SELECT {_RUN_COLUMNS} FROM runs WHERE state IN ('running', 'paused') AND {self._is_ours}"
        unfinished = {row["id"]: row for row in _rows(db, query)}
        self._sent_rows = {run_id: row for run_id, row in self._sent_rows.items() if run_id in unfinished}
        return [run_id for run_id, row in unfinished.items() if row != self._sent_rows.get(run_id)]

    def _privacy(self, settings: Item) -> Privacy:
        """Programs that share a key may differ in what they show, so a run's own settings count for its service."""
        chosen = settings if self._own_runs_only else self._destination._asdict()
        hides_ids = self._destination.hash_test_ids or chosen.get("hash_test_ids")
        return Privacy(bool(chosen.get("share_previews")), self._fingerprint if hides_ids else None)

    @cached_property
    def _fingerprint(self) -> Fingerprinter:
        return Fingerprinter(machine_key(self._folder) if self._folder else os.urandom(32))


def _record(text: str) -> Item:
    """A damaged one goes as an empty one, which the service rejects and the destination's count then shows."""
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {}


def _rows(db: Connection, query: str, *values: Any) -> list[Item]:
    cursor = db.execute(query, values)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor]
