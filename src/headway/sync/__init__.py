"""Work in the background: telling the person, and noticing silence.

Every hook call imports this, so the rest of the package is loaded only when there is work for it.
"""

from contextlib import suppress

from headway.core import faults
from headway.core.policy import Policy
from headway.journal import Journal
from headway.sync import desktop, lease

__all__ = ["ensure_notifier", "last_failure", "notice_silence"]


def ensure_notifier(journal: Journal, policy: Policy) -> None:
    """See that the journal has its notifier, if there is any way to tell the person. Never raises.

    Call it after writing, outside the transaction: a notifier that is about to leave then either sees the write or
    has already given up its lease.
    """
    try:
        can_tell = policy.notify.command or (policy.notify.desktop and desktop.program())
        if can_tell and journal.folder and not lease.is_held(journal.folder) and journal.exists():
            from headway.sync.launch import launch

            launch(journal, journal.folder)
    except Exception as fault:
        with suppress(Exception):
            faults.warn_once(f"cannot start the notifier ({fault}); supervision goes on", "notifier")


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
