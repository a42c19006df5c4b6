"""Keeps a journal and one destination in step. docs/api.md has the protocol."""

import threading
import time
from sqlite3 import Connection
from typing import Any

from headway.core import faults
from headway.core.errors import JournalError
from headway.core.text import preview
from headway.journal import Journal, destinations
from headway.sync import incoming
from headway.sync.destination import Destination
from headway.sync.outbox import MOST_EVENTS, Batch, Outbox
from headway.sync.service import Service, ServiceError

__all__ = ["Destination", "Link"]

_TIMEOUT_SECONDS = 15
_TICK_SECONDS, _POLL_SECONDS = 0.2, 0.4
# A short outage is probed often, so that commands flow as soon as it is over.
_QUICK_TRIES, _QUICK_RETRY_SECONDS, _SLOW_RETRY_SECONDS = 60, 1.0, 10.0
_COMMANDS_IN_A_PAGE = 100
# Answers that may be about one item in the request.
_UNACCEPTABLE = (400, 413, 422)


class Link:
    """For one thread. Trouble with the service or the journal is not raised: it is kept in `problem`, and tried again.

    The destination gets every run in the journal, and its policy is for them all, as `headway ui` needs. With
    `own_runs_only` it gets those that were started with it, each as private as its own settings say.
    """

    def __init__(self, journal: Journal, destination: Destination, *, own_runs_only: bool = False) -> None:
        self.problem = ""
        self._journal, self._id, self._own_runs_only = journal, destination.id, own_runs_only
        self._service = Service(destination, _TIMEOUT_SECONDS)
        self._outbox = Outbox(journal.folder, destination, own_runs_only)
        self._batch_size = MOST_EVENTS
        self._failures = self._times_limited = 0
        self._poll_at = 0.0
        self._is_caught_up = False

    def exchange(self) -> bool:
        """Upload what is unsent, then apply what the service asks. Returns whether nothing is left to send."""
        while not self.step(must_poll=True):
            pass
        return self._is_caught_up

    def run_until(self, stop: threading.Event) -> None:
        while not stop.wait(self.step()):
            pass

    def step(self, must_poll: bool = False) -> float:
        """One upload, and a poll if it is due, so that no backlog holds up a pause. Returns the seconds to rest."""
        self._is_caught_up, has_more, trouble = False, False, None
        try:
            try:
                has_more = self._upload()
            except ServiceError as error:
                if not error.status or error.retry_after:
                    raise
                trouble = error  # the service is there, so its commands may still get through
            if must_poll or time.monotonic() >= self._poll_at:
                has_more |= self._poll()
            if trouble:
                raise trouble
        except (ServiceError, JournalError) as error:
            return self._failed(error)
        self._failures, self.problem = 0, ""
        return 0.0 if has_more else _TICK_SECONDS

    def _upload(self) -> bool:
        """Returns whether more can be sent at once."""
        with self._journal.reading() as db:
            if time.time() < destinations.progress(db, self._id).upload_at < time.time() + 3_601:
                return False
            journal_id, batch = destinations.journal_id(db), self._outbox.next(db, self._batch_size)
        try:
            rejections = self._send(journal_id, batch) if batch.size else []
        except ServiceError as error:
            if error.status == 429:
                self._hold_back(error.retry_after or _QUICK_RETRY_SECONDS)
                return False
            if error.status not in _UNACCEPTABLE:
                raise
            # If even an empty upload is refused, no item is to blame, and none may be given up.
            self._service.post("upload", {"journal": journal_id}, "stored")
            if self._batch_size > 1:
                self._batch_size = max(min(self._batch_size, batch.size) // 2, 1)
                return True
            rejections = [str(error)]
        if batch.size or batch.cursor:
            with self._journal.writing() as db:
                if destinations.journal_id(db) != journal_id:  # replaced meanwhile, so the cursor is not for this one
                    return True
                self._outbox.mark_sent(db, batch)
                if rejections:
                    count = destinations.progress(db, self._id).rejected + len(rejections)
                    destinations.advance(db, self._id, rejected=count, rejection=preview(rejections[-1], 300))
        self._batch_size, self._times_limited = min(self._batch_size * 2, MOST_EVENTS), 0
        self._is_caught_up = batch.is_last
        return not batch.is_last

    def _send(self, journal_id: str, batch: Batch) -> list[str]:
        """Each item goes with its run's row, so one that is rejected would be rejected again."""
        answer = self._service.post("upload", {"journal": journal_id, **batch.lists}, "stored")
        return [f"{each.get('list')}: {each.get('error')}" for each in _objects(answer.get("rejected"))]

    def _hold_back(self, seconds: float) -> None:
        self._times_limited += 1
        if self._times_limited > 1:  # the batch may be more than the limit ever allows
            self._batch_size = max(self._batch_size // 2, 1)
        with self._journal.writing() as db:
            destinations.advance(db, self._id, upload_at=time.time() + seconds)

    def _poll(self, after: int = 0) -> bool:
        """Returns whether a command was applied, which leaves an acknowledgement and events to send."""
        self._poll_at = time.monotonic() + _POLL_SECONDS
        with self._journal.reading() as db:
            journal_id, done = destinations.journal_id(db), destinations.progress(db, self._id)
        asked = {"journal": journal_id, "after": after, "policy_version": done.policy_version, "acks": done.acks}
        answer = self._service.post("poll", asked, "commands")
        commands = [each for each in _objects(answer["commands"]) if isinstance(each.get("number"), int)]
        with self._journal.reading() as db:
            ours = [command for command in commands if self._is_ours(db, command)]
        policy, applied = answer.get("policy"), False
        if ours or done.acks or done.problem or not done.was_reached or isinstance(policy, dict):
            with self._journal.writing() as db:
                if destinations.journal_id(db) != journal_id:
                    return True
                if isinstance(policy, dict):
                    owner = self._id if self._own_runs_only else destinations.THIS_MACHINE
                    destinations.set_policy(db, owner, incoming.safe_policy(policy))
                    destinations.advance(db, self._id, policy_version=answer.get("policy_version", 0))
                waiting = [ack for ack in destinations.progress(db, self._id).acks if ack not in done.acks]
                destinations.advance(db, self._id, acks=waiting, was_reached=True, problem="", is_mistake=False)
                for command in ours:
                    applied |= self._apply_once(db, command)
        if applied:
            self._poll_at = 0.0
        elif len(commands) >= _COMMANDS_IN_A_PAGE and commands[-1]["number"] > after:
            return self._poll(commands[-1]["number"])
        return applied

    def _is_ours(self, db: Connection, command: dict[str, Any]) -> bool:
        """Two keys of one workspace get the same commands. Each leaves the other's runs alone."""
        query = "SELECT 1 FROM runs WHERE id = ? AND destination != ?"
        run_id = str(command.get("run")).encode(errors="replace").decode()
        return not (self._own_runs_only and db.execute(query, (run_id, self._id)).fetchone())

    def _apply_once(self, db: Connection, command: dict[str, Any]) -> bool:
        done = destinations.progress(db, self._id)
        number, at = command["number"], command["at"] if isinstance(command.get("at"), int | float) else 0
        # A service that was restored from a backup uses numbers again, but for commands that are newer.
        if number <= done.command[0] and at <= done.command[1]:
            return False
        ack = incoming.apply(db, self._journal.folder, command)
        destinations.advance(db, self._id, command=(number, max(at, done.command[1])), acks=[*done.acks, ack])
        return True

    def _failed(self, error: ServiceError | JournalError) -> float:
        self._failures += 1
        self._is_caught_up, self._poll_at, self.problem = False, 0.0, str(error)
        rest = _QUICK_RETRY_SECONDS if self._failures <= _QUICK_TRIES else _SLOW_RETRY_SECONDS
        if isinstance(error, ServiceError):
            rest = max(_SLOW_RETRY_SECONDS if error.is_mistake else rest, error.retry_after)
            try:
                with self._journal.writing() as db:
                    # A service that has never answered is more likely misnamed than away.
                    is_mistake = error.is_mistake or not destinations.progress(db, self._id).was_reached
                    times = {"problem_at": time.time(), "retry_at": time.time() + rest}
                    destinations.advance(db, self._id, problem=self.problem, is_mistake=is_mistake, **times)
            except JournalError as fault:
                error = fault
        if isinstance(error, JournalError):
            faults.warn_once(f"cannot sync ({error}); it is tried again", "sync journal")
        return rest


def _objects(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
