"""The file that says who the journal's notifier is. It changes hands only under the journal's write lock."""

import os
import time

from headway.core.places import write_private_file
from headway.core.processes import has_ended

# A holder whose death cannot be seen (another container, Windows), or that hangs, is replaced after this long.
_SECONDS = 60


def is_held(folder: str) -> bool:
    _, process, renewed_at = _read(folder)
    return abs(time.time() - renewed_at) < _SECONDS and not has_ended(process)


def holder(folder: str) -> str:
    """The notifier's process, by the name that `core.processes` gives it."""
    return _read(folder)[1]


def write(folder: str, token: str, process: str = "") -> None:
    """With no process the lease lasts its whole time, which keeps a notifier that cannot start from being retried."""
    draft = f"{_path(folder)}.{token}"
    write_private_file(draft, f"{token} {process}".encode())
    os.replace(draft, _path(folder))


def renew(folder: str, token: str) -> bool:
    """False once the lease is another's, or has been deleted."""
    if _read(folder)[0] != token:
        return False
    os.utime(_path(folder))
    return True


def release(folder: str) -> None:
    os.remove(_path(folder))


def _read(folder: str) -> tuple[str, str, float]:
    try:
        with open(_path(folder), "rb", buffering=0) as file:
            token, _, process = file.read(1_000).decode(errors="replace").partition(" ")
            return token, process, os.fstat(file.fileno()).st_mtime
    except OSError:
        return "", "", 0.0


def _path(folder: str) -> str:
    return os.path.join(folder, "notifier.lease")
