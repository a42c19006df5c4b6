"""A program's connection to this machine's journal and settings."""

import json
import os
import time
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

from headway.core import faults
from headway.core.config import load_config
from headway.core.errors import InputError, JournalError
from headway.core.fingerprints import Fingerprinter, machine_key
from headway.core.money import micro_dollars
from headway.core.places import project_root, state_folder
from headway.core.policy import check_settings, whole_number
from headway.core.runs import Task
from headway.core.text import preview
from headway.journal import Journal, control, runs

_MAX_NAME_LENGTH = 200


class Client:
    """Reads the settings once, and serves any number of tasks, runs and threads.

    `policy` overrides the settings from variables and files, and a task's own `policy` overrides that. `home` is the
    state folder, and `project` the folder whose config applies (by default, the project that holds the working one).
    """

    def __init__(
        self,
        *,
        policy: Mapping[str, Any] | None = None,
        home: str | os.PathLike[str] | None = None,
        project: str | os.PathLike[str] | None = None,
    ) -> None:
        self._project = project_root(os.fspath(project or os.curdir))
        config = load_config(self._project)
        for warning in config.warnings:
            faults.warn_once(warning)
        self._settings = config.settings | check_settings({} if policy is None else policy)
        folder = os.path.abspath(os.path.expanduser(home)) if home else state_folder()
        self._journal = Journal(folder)
        try:
            self._fingerprint = Fingerprinter(machine_key(folder))
        except OSError as fault:
            faults.contain(fault)
            self._fingerprint = Fingerprinter(os.urandom(32))

    def create_task(
        self,
        title: str,
        *,
        budget_usd: float | None = None,
        max_calls: int | None = None,
        policy: Mapping[str, Any] | None = None,
        key: str | None = None,
    ) -> Task:
        """A piece of work, whose runs share the budget and the cap on model calls. One `key` is always one task."""
        if not isinstance(title, str) or not title.strip():
            raise InputError(f"a task's title must be text, not {title!r}")
        task = Task(
            new_id() if key is None else blake2b(checked_name(key, "key").encode(), digest_size=8).hexdigest(),
            preview(title, _MAX_NAME_LENGTH),
            key,
            None if budget_usd is None else micro_dollars(budget_usd, "budget_usd"),
            None if max_calls is None else whole_number(0, 10**12)(max_calls, "max_calls"),
            json.dumps(check_settings({} if policy is None else policy)),
        )
        try:
            with self._journal.writing() as db:
                return runs.save_task(db, task, time.time())
        except JournalError as fault:
            faults.contain(fault)
            return task  # its first run stores it, if the journal is back by then

    def pause(self, run_id: str, reason: str = "") -> None:
        """Pause a run and its children, in either mode."""
        control.pause(self._journal, checked_name(run_id, "run_id"), reason)

    def resume(self, run_id: str, reason: str = "") -> None:
        """Let a paused run go on. The agent gets `reason` as its next nudge, and detection starts afresh."""
        control.resume(self._journal, checked_name(run_id, "run_id"), reason)

    def stop(self, run_id: str, reason: str = "") -> None:
        """End a run and its children for good."""
        control.stop(self._journal, checked_name(run_id, "run_id"), reason)

    def close(self) -> None:
        """Close the journal's file. Nothing is lost without this, and a later call opens it again."""
        self._journal.close()


def new_id() -> str:
    return os.urandom(6).hex()


def checked_name(value: object, name: str) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= _MAX_NAME_LENGTH or not value.isprintable():
        raise InputError(f"{name} must be 1 to {_MAX_NAME_LENGTH} printable characters, not {value!r:.80}")
    return value
