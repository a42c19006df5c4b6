"""Names a process so that another can later tell whether it has ended."""

import os
from functools import lru_cache


def this_process() -> str:
    return name_process(os.getpid())


def name_process(pid: int) -> str:
    return f"{pid}@{_place()}"


def has_ended(process: str) -> bool:
    """True only when that is certain. A process on another machine or in another container may still be running."""
    pid, _, place = process.partition("@")
    # On Windows, signal 0 is not a harmless question.
    if os.name == "nt" or place != _place() or not pid.isdigit() or int(pid) < 1:
        return False
    try:
        os.kill(int(pid), 0)
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return stat.read().rpartition(b")")[2].split()[0] == b"Z"  # killed, and not yet collected by its parent
    except ProcessLookupError:
        return True
    except (OSError, IndexError):
        return False


@lru_cache(maxsize=1)
def _place() -> str:
    """Process ids mean the same only within one host and one namespace."""
    try:
        namespace = os.stat("/proc/self/ns/pid").st_ino
    except OSError:
        namespace = 0
    return f"{host_name()}/{namespace}"


def host_name() -> str:
    return os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")
