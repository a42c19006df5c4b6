"""Starts the background process, cut loose from the agent: its pipes, its process group, its folder and its keys."""

import json
import os
import subprocess
import sys

import headway
from headway.core.destination import Destination
from headway.core.processes import ctrl_z_held
from headway.journal import Journal
from headway.sync import lease
from headway.sync.desktop import SESSION_VARIABLES

# The first process leaves at once, so that the caller has no child to collect later.
_START = """\
import os, sys
if hasattr(os, "fork") and os.fork():
    os._exit(0)
sys.path.append(sys.argv[1])
from headway.sync.background import main
main(*sys.argv[2:])
"""
# What Python, a desktop and an ordinary command need. Anything else may be a secret.
_KEPT = frozenset(
    (
        *SESSION_VARIABLES,
        *("HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "LD_LIBRARY_PATH"),
        *("XAUTHORITY", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "WSL_INTEROP"),
        *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"),
        *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP"),
        *("USERPROFILE", "APPDATA", "LOCALAPPDATA"),
    )
)


def launch(journal: Journal, folder: str, jobs: list[str], destination: Destination | None) -> None:
    """One process takes those of the jobs that nobody has."""
    token = os.urandom(8).hex()
    with journal.writing():
        jobs = [job for job in jobs if not lease.is_held(folder, job)]
        for job in jobs:
            lease.write(folder, token, job=job)
    if destination and lease.sync_job(destination.id) not in jobs:
        destination = None
    try:
        if jobs:
            with ctrl_z_held():
                _detach(folder, token, jobs, destination)
    except OSError:
        if destination:
            from threading import Thread

            from headway.sync.courier import Courier

            Thread(target=Courier(folder, token, destination).run, name="headway sync", daemon=True).start()
        if lease.NOTIFIER in jobs:
            raise


def _detach(folder: str, token: str, jobs: list[str], destination: Destination | None) -> None:
    # In a bundled program or an application server, sys.executable is that program.
    if getattr(sys, "frozen", False) or not os.path.basename(sys.executable or "").lower().startswith("py"):
        raise OSError(f"{sys.executable!r} is not a Python interpreter")
    home = os.path.expanduser("~")
    # -I and -S leave only the standard library on the path, so nothing is imported from the agent's project.
    starter = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _START, os.path.dirname(headway.__path__[0]), folder, token, *jobs],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=home if os.path.isdir(home) else os.sep,
        env=_environment(folder),
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    if starter.stdin:
        with starter.stdin as pipe:
            pipe.write(json.dumps(destination).encode() + b"\n")
    if hasattr(os, "fork"):
        starter.wait()


def _environment(folder: str) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name.upper() in _KEPT}
    return kept | {"PATH": os.pathsep.join(filter(os.path.isabs, os.get_exec_path())), "HEADWAY_HOME": folder}
