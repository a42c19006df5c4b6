"""The detached process. It does the jobs whose leases it was given, and leaves with the last of them."""

import json
import sys
from threading import Thread

from headway.core.destination import Destination
from headway.sync import lease
from headway.sync.job import Job


def main(folder: str, token: str, *names: str) -> None:
    """The destination comes on standard input: arguments and variables can be read by other processes."""
    given = json.loads(sys.stdin.readline())  # not to its end, which a fork of the agent could hold open
    threads = [Thread(target=_job(folder, token, name, given).run) for name in names]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def _job(folder: str, token: str, name: str, destination: list[str]) -> Job:
    if name == lease.NOTIFIER:
        from headway.sync.notifier import Notifier

        return Notifier(folder, token)
    from headway.sync.courier import Courier

    return Courier(folder, token, Destination(destination[0], destination[1]))
