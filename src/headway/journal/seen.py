"""What a live run has seen lately, as the hashes that `signals.novelty` makes. They are never sent anywhere."""

from sqlite3 import Connection

from headway.signals.novelty import GENERATION, Memory


def catch_up(db: Connection, run_id: str, memory: Memory) -> None:
    """Add what other processes have remembered."""
    query = "SELECT step, pieces FROM seen WHERE run_id = ? AND step > ? ORDER BY step"
    for step, pieces in db.execute(query, (run_id, memory.steps)):
        memory.recall(step, pieces)


def add(db: Connection, run_id: str, step: int, pieces: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO seen (run_id, step, pieces) VALUES (?, ?, ?)", (run_id, step, pieces))
    if step % GENERATION == 0:
        db.execute("DELETE FROM seen WHERE run_id = ? AND step < ?", (run_id, step - GENERATION))
