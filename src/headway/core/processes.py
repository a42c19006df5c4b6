"""Names a process so that another can later tell whether it has ended, and guards the start of a helper."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def ctrl_z_held() -> Iterator[None]:
    """Start a helper in here. Until it has left our job, Ctrl-Z would stop it inside `vfork`.

    We could then neither go on nor stop, and the person's shell would wait for ever.
    """
    import signal

    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTSTP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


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
