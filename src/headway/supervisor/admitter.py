"""Lets a run's model calls in, within this journal's limits and shared ones, and keeps the costs that it owes.

A hook hears of model calls only afterwards, so it never imports this.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator
from sqlite3 import Connection
from typing import TYPE_CHECKING

from headway.core.findings import Decision
from headway.supervisor import spending
from headway.supervisor.recorder import Recorder
from headway.supervisor.spending import Admission, ModelCall
from headway.supervisor.uplink import Uplink

if TYPE_CHECKING:
    from headway.supervisor.sharing import Sharing


class Admitter:
    def __init__(self, recorder: Recorder, uplink: Uplink) -> None:
        self._recorder, self._uplink = recorder, uplink
        self._sharing: Sharing | None = None
        self.has_unreserved_spend = False
        # Model calls that the journal could not take, each with its process, since a fork copies the list.
        self._owed: deque[tuple[int, Callable[[], Decision]]] = deque()

    def admit_here(self, db: Connection, call: ModelCall, state: Decision) -> Admission:
        return Admission(state, call) if state.halted else spending.admit(self._recorder, db, call, state)

    def admit_shared(self, admission: Admission) -> Admission:
        """Put the journal's yes to the service. It waits for the network, so call it outside any transaction."""
        sharing = self._shared() if admission.counted else None
        return sharing.admit(admission) if sharing else admission

    def check_shared(self, decision: Decision) -> Decision:
        """Ask about shared limits if a call has been made without a reservation since they were last asked about."""
        if self.has_unreserved_spend and not decision.halted and (sharing := self._shared()):
            self.has_unreserved_spend = False
            return sharing.check(decision)
        return decision

    def owe(self, record: Callable[[], Decision]) -> None:
        self._owed.append((os.getpid(), record))

    def pay(self) -> Iterator[Decision]:
        """Record the model calls that are owed. One that fails again goes back on the list."""
        for _ in range(len(self._owed)):
            try:
                pid, record = self._owed.popleft()
            except IndexError:  # another thread was quicker
                return
            if pid == os.getpid():
                yield record()

    def _shared(self) -> "Sharing | None":
        """Other machines can spend from a task with a key, and from a workspace's day."""
        recorder, remote = self._recorder, self._uplink.remote
        if remote is None or (recorder.task.key is None and recorder.policy.workspace.daily_budget_usd is None):
            return None
        if self._sharing is None:
            from headway.supervisor.sharing import Sharing

            self._sharing = Sharing(recorder, remote)
        return self._sharing
