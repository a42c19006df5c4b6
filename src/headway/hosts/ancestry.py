"""Finds the host's process: the hook's parent, or the parent of the shell that runs the hook."""

import os

_SHELLS = frozenset(("sh", "bash", "dash", "zsh", "ksh", "fish"))
_MOST_SHELLS = 3
# Codex's options that are known to take no value. Any other is taken to have one, so that a doubt sends no signal.
_CODEX_SWITCHES = ("--dangerously-", "--yolo", "--full-auto", "--oss", "--search", "--no-", "--strict-config")


def host_process(host: str) -> int:
    """The process's id, or 0 unless it is certainly that host."""
    pid, argv = _caller()
    if argv and _program(argv[0]) in ("node", "bun"):
        argv = [word for word in argv[1:] if not word.startswith("-")]
    return pid if argv and _program(argv[0]) == host else 0


def codex_exec() -> int:
    """The id of the `codex exec` that called this hook, or 0 if anything else did."""
    pid, argv = _caller()
    if not argv or _program(argv[0]) != "codex":
        return 0
    words = iter(argv[1:])
    for word in words:
        if not word.startswith("-") or word == "--":
            return pid if word in ("exec", "e") else 0
        if "=" not in word and not word.startswith(_CODEX_SWITCHES):
            next(words, None)
    return 0


def _caller() -> tuple[int, list[str]]:
    pid = os.getppid()
    for _ in range(_MOST_SHELLS + 1):
        parent, argv = _describe(pid)
        if not argv or _program(argv[0]) not in _SHELLS:
            return pid, argv
        pid = parent
    return 0, []


def _program(path: str) -> str:
    return os.path.basename(path).removeprefix("-").removesuffix(".js").removesuffix(".exe")


def _describe(pid: int) -> tuple[int, list[str]]:
    """A process's parent and its arguments; none when they cannot be read."""
    try:
        if os.path.exists("/proc/self/stat"):
            with open(f"/proc/{pid}/stat", "rb") as stat, open(f"/proc/{pid}/cmdline", "rb") as arguments:
                return int(stat.read().rpartition(b")")[2].split()[1]), os.fsdecode(arguments.read()).split("\0")
        if os.name == "posix":
            import subprocess

            listing = subprocess.run(["/bin/ps", "-o", "ppid=,args=", "-p", str(pid)], capture_output=True, check=False)
            parent, *argv = os.fsdecode(listing.stdout).split()
            return int(parent), argv
    except (OSError, ValueError, IndexError):
        pass
    return 0, []
