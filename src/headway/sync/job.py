"""What the background jobs have in common: each works for as long as it holds its lease and is needed."""

import time
from abc import ABC, abstractmethod
from sqlite3 import Connection

from headway.core.processes import this_process
from headway.journal import Journal
from headway.sync import lease

_MOST_FAULTS = 5


class Job(ABC):
    def __init__(self, folder: str, token: str, name: str) -> None:
        self._folder, self._token, self._name = folder, token, name
        self._journal = Journal(folder)

    def run(self) -> None:
        for attempt in range(1, _MOST_FAULTS + 1):
            try:
                if self.is_elected():
                    with self._journal.writing() as db:
                        lease.write(self._folder, self._token, this_process(), self._name)
                        self._begin(db)
                    self._work()
                return
            except Exception as fault:
                self._report(f"{type(fault).__name__}: {fault}")
                time.sleep(attempt)
        if self.is_elected():
            lease.write(self._folder, self._token, job=self._name)

    def is_elected(self) -> bool:
        # Asked before each use of the journal, which would bring a deleted one back.
        return self._journal.exists() and lease.renew(self._folder, self._token, self._name)

    def _leave(self) -> bool:
        with self._journal.reading() as db:
            if self._is_needed(db):
                return False
        # Under the write lock, no event can slip in between the last look and the release.
        with self._journal.writing() as db:
            if self._is_needed(db):
                return False
            if self.is_elected():
                lease.release(self._folder, self._name)
        return True

    @abstractmethod
    def _begin(self, db: Connection) -> None: ...

    @abstractmethod
    def _work(self) -> None: ...

    @abstractmethod
    def _is_needed(self, db: Connection) -> bool: ...

    @abstractmethod
    def _report(self, fault: str) -> None:
        """Keep it where `headway doctor` looks, since there is no terminal."""
