"""The files that say which process does each background job. One changes hands only under the journal's write lock."""

import os
import time
from contextlib import suppress

from headway.core.places import write_private_file
from headway.core.processes import has_ended, name_process

NOTIFIER = "notifier"
# A holder whose death cannot be seen (another container, Windows), or that hangs, is replaced after this long.
_SECONDS = 60


def sync_job(destination_id: str) -> str:
    """Each destination is a job of its own, since only a process that was handed its key can do it."""
    return f"sync-{destination_id}"


def is_held(folder: str, job: str = NOTIFIER) -> bool:
    _, process, renewed_at = _read(folder, job)
    return abs(time.time() - renewed_at) < _SECONDS and not has_ended(process)


def holder(folder: str, job: str = NOTIFIER) -> str:
    """By the name that `core.processes` gives it."""
    return _read(folder, job)[1]


def local_holders(folder: str) -> set[int]:
    """The ids of the processes, on this machine, that hold any of the leases."""
    found = set()
    with suppress(OSError):
        for job in (name.removesuffix(".lease") for name in os.listdir(folder) if name.endswith(".lease")):
            process = holder(folder, job)
            pid = process.partition("@")[0]
            if pid.isdecimal() and process == name_process(int(pid)):
                found.add(int(pid))
    return found


def write(folder: str, token: str, process: str = "", job: str = NOTIFIER) -> None:
    """With no process the lease lasts its whole time, which keeps a job that cannot start from being retried."""
    draft = f"{_path(folder, job)}.{token}"
    write_private_file(draft, f"{token} {process}".encode())
    os.replace(draft, _path(folder, job))


def renew(folder: str, token: str, job: str = NOTIFIER) -> bool:
    """False once the lease is another's, or has been deleted."""
    if _read(folder, job)[0] != token:
        return False
    os.utime(_path(folder, job))
    return True


def release(folder: str, job: str = NOTIFIER) -> None:
    os.remove(_path(folder, job))


def _read(folder: str, job: str) -> tuple[str, str, float]:
    try:
        with open(_path(folder, job), "rb", buffering=0) as file:
            token, _, process = file.read(1_000).decode(errors="replace").partition(" ")
            return token, process, os.fstat(file.fileno()).st_mtime
    except OSError:
        return "", "", 0.0


def _path(folder: str, job: str) -> str:
    return os.path.join(folder, f"{job}.lease")
