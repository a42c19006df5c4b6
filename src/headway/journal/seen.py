"""What a live run has seen lately, as the hashes that `signals.novelty` makes. They are never sent anywhere."""

from sqlite3 import Connection

from headway.core.events import Novelty
from headway.signals.novelty import GENERATION, Memory, Sketch

# A process that has had the run to itself for this many steps stores them this many at a time. If it is killed, the
# few that are lost only look new once more. It divides GENERATION, so that no row spans two.
_AT_A_TIME = 8


class Seen:
    """One process's copy of a run's memory."""

    def __init__(self, run_id: str) -> None:
        self._run_id, self._memory = run_id, Memory()
        self._unstored = b""
        self.steps_alone = 0  # set this to 0 when another process may have added to the run

    def measure(self, db: Connection, sketch: Sketch) -> Novelty:
        memory = self._memory
        if not self.steps_alone:
            query = "SELECT step, pieces FROM seen WHERE run_id = ? AND step > ? ORDER BY step"
            for step, pieces in db.execute(query, (self._run_id, memory.steps)):
                memory.recall(step, pieces)
        new, pieces = memory.measure(sketch)
        self._unstored += pieces
        self.steps_alone += 1
        if self.steps_alone <= _AT_A_TIME or (memory.steps + 1) % _AT_A_TIME == 0:
            db.execute("INSERT OR REPLACE INTO seen VALUES (?, ?, ?)", (self._run_id, memory.steps, self._unstored))
            self._unstored = b""
        if memory.steps % GENERATION == 0:
            db.execute("DELETE FROM seen WHERE run_id = ? AND step < ?", (self._run_id, memory.steps - GENERATION))
        return new
