"""A throw-away Postgres on loopback. `python scripts/postgres.py COMMAND...` gives COMMAND its TEST_DATABASE_URL."""

import glob
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from typing import Any, Self

# This waits for its input to close, which happens however its parent ends, even by kill -9.
_JANITOR = 'read -r _; "$0" stop --silent --mode immediate --pgdata "$1/data"; rm -rf "$1"'


class Postgres:
    """Keywords are the server's settings. Inside `with`, it is running at `url`."""

    def __init__(self, **settings: str) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self._programs, self._password = _find_programs(), secrets.token_hex(16)
        self._settings = {"port": port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}
        self.url = f"postgres://headway:{self._password}@127.0.0.1:{port}/postgres"

    def __enter__(self) -> Self:
        self._folder = tempfile.mkdtemp(prefix="headway-postgres-")
        self._options: dict[str, Any] = {"cwd": self._folder, "start_new_session": True, "text": True}
        if os.geteuid() == 0:  # Postgres refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        janitor = ["sh", "-c", _JANITOR, f"{self._programs}/pg_ctl", self._folder]
        self._janitor = subprocess.Popen(janitor, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, **self._options)
        try:
            self._create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._janitor.communicate()

    def start(self) -> None:
        self._run("pg_ctl", "start", "--pgdata", "data", "--log", "log")

    def crash(self) -> None:
        """Stop with no checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "stop", "--pgdata", "data", "--mode", "immediate")

    def _create(self) -> None:
        with open(f"{self._folder}/password", "w") as file:
            file.write(self._password)
            os.fchmod(file.fileno(), 0o644)  # the folder is private
        login = ("--username=headway", "--pwfile=password", "--auth=scram-sha-256")
        self._run("initdb", "data", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        with open(f"{self._folder}/data/postgresql.conf", "a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in self._settings.items())

    def _run(self, program: str, *arguments: str) -> None:
        done = subprocess.run([f"{self._programs}/{program}", *arguments], capture_output=True, **self._options)
        if done.returncode:
            if os.path.exists(log := f"{self._folder}/log"):
                with open(log) as file:
                    print(file.read()[-2_000:], file=sys.stderr)
            raise SystemExit(f"{program} failed: {done.stderr.strip()}")


def _find_programs() -> str:
    """Debian keeps them off the PATH."""
    debian = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"), key=lambda path: float(path.split("/")[4]))
    if not (initdb := debian[-1] if debian else shutil.which("initdb")):
        raise SystemExit("Postgres is needed, and initdb is not on the PATH. On Debian: apt-get install postgresql")
    return os.path.dirname(os.path.realpath(initdb))


if __name__ == "__main__":
    if not sys.argv[1:]:
        raise SystemExit(__doc__)
    with Postgres(fsync="off") as postgres:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": postgres.url}))
