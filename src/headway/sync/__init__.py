"""Work in the background: syncing with a service, telling the person, and noticing silence.

Every hook call imports this, so the rest of the package is loaded only when there is work for it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from headway.core import faults
from headway.core.policy import NotifySettings
from headway.journal import Journal
from headway.sync import desktop, lease

if TYPE_CHECKING:
    from headway.core.destination import Destination

__all__ = ["Remote", "ensure_background", "last_failure", "notice_silence"]


class Remote(NamedTuple):
    """A destination by its id. A hook would have to read the user's config for the key, and seldom needs it."""

    id: str
    load: Callable[[], "Destination"]


def ensure_background(journal: Journal, notify: NotifySettings | None, remote: Remote | None = None) -> None:
    """See that the journal has its notifier, if anyone can be told, and its link to the service. Never raises.

    Call it after writing: a process that is about to leave then either sees the write or has already given up its
    lease. With no `notify`, the notifier is not looked for.
    """
    try:
        jobs = [lease.sync_job(remote.id)] if remote else []
        # The notifier is also what notices silence, of which a service wants to hear.
        if notify and (remote or notify.command or (notify.desktop and desktop.program())):
            jobs.append(lease.NOTIFIER)
        folder = journal.folder
        if folder and not all(lease.is_held(folder, job) for job in jobs) and journal.exists():
            from headway.sync.launch import launch

            launch(journal, folder, jobs, remote.load() if remote else None)
    except Exception as fault:
        with suppress(Exception):
            faults.warn_once(f"cannot start the background process ({fault}); supervision goes on", "background")


def notice_silence(journal: Journal) -> None:
    """Flag the runs that have gone silent. For commands that show runs, since there may be no notifier."""
    import time

    from headway.core.errors import JournalError
    from headway.sync.silence import flag_silent_runs

    with suppress(JournalError):  # a journal that cannot be written can still be shown
        if journal.exists():
            flag_silent_runs(journal, time.time())


def last_failure(journal: Journal) -> str | None:
    """Why the latest notification did not reach the person, or None if it did."""
    from headway.sync.failures import latest

    return latest(journal.folder) if journal.folder else None
