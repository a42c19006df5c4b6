"""Removes old runs, so that the journal does not grow without end."""

from sqlite3 import Connection

from headway.core.runs import PAUSED
from headway.journal.markers import marker_path, read_marker, remove_marker

_DAY = 24 * 60 * 60
# Pruning holds the write lock, so it takes a little at a time, when a run starts.
_EVENTS_AT_A_TIME = 50_000


def prune(db: Connection, folder: str | None, keep_days: int, now: float) -> None:
    """Delete runs that have been quiet for `keep_days`, paused ones aside. 0 keeps everything."""
    last_pruned = db.execute("SELECT value FROM meta WHERE name = 'pruned_at'").fetchone()
    if not keep_days or (last_pruned and 0 <= now - last_pruned[0] < _DAY):
        return
    cutoff = now - keep_days * _DAY
    allowance = _EVENTS_AT_A_TIME
    old = db.execute("SELECT id, steps FROM runs WHERE last_at < ? AND state != 'paused'", (cutoff,)).fetchall()
    for run_id, steps in old:
        if allowance <= 0:
            return
        marker = read_marker(marker_path(folder, run_id))
        if marker and marker.state == PAUSED:
            continue
        allowance -= steps + 10
        for table in ("events", "findings", "snapshots", "notes", "grants"):
            db.execute(f"DELETE FROM {table} WHERE run_id = ?", (run_id,))
        db.execute("DELETE FROM runs WHERE id = ?", (run_id,))
        remove_marker(folder, run_id)
    # A task with a key may be taken up again, and must then remember what it has spent.
    db.execute(
        "DELETE FROM tasks WHERE key IS NULL AND created_at < ? AND id NOT IN (SELECT task_id FROM runs)", (cutoff,)
    )
    db.execute("INSERT OR REPLACE INTO meta (name, value) VALUES ('pruned_at', ?)", (now,))
