"""The service's background work. It keeps no state, so any number of workers may run."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from django.db import Error as DatabaseError
from django.db import connection

from headway.core.text import printable
from headway.server.accounts import rates
from headway.server.alerts import delivery, overrides, silence
from headway.server.runs import pruning

_SEND_EVERY, _CHORES_EVERY, _PRUNE_EVERY = 1, 30, 60 * 60
# Nobody could report while the service was away. Agents get this long to show that they are still there.
_WAKING_SECONDS = 2 * 60
_log = logging.getLogger(__name__)


def work_once(seconds: float = float("inf")) -> dict[str, int]:
    """All the work that is due. No more messages are begun after `seconds`."""
    silent = silence.flag_silent_runs(time.time())
    overrides.review_refusals(time.time())
    sent, undelivered = delivery.send_due(gather=False, seconds=seconds)
    pruning.prune()
    return {"sent": sent, "undelivered": undelivered, "silent": silent}


def start(stop: threading.Event | None = None, **_: Any) -> list[threading.Thread]:
    """Work until `stop` is set or the process ends. Chores have their own thread, so that they delay no alert."""
    jobs = {"alerts": (_send, _SEND_EVERY), "chores": (_do_chores, _CHORES_EVERY)}
    threads = [
        threading.Thread(target=_repeat, args=(job, every, stop or threading.Event()), name=name, daemon=True)
        for name, (job, every) in jobs.items()
    ]
    for thread in threads:
        thread.start()
    return threads


def _send(_awake_for: float) -> None:
    delivery.send_due(gather=True)


def _do_chores(awake_for: float) -> None:
    if awake_for < _WAKING_SECONDS:
        connection.ensure_connection()
        return
    silence.flag_silent_runs(time.time())
    overrides.review_refusals(time.time())
    if not rates.take("pruning", 1, _PRUNE_EVERY):  # one replica's turn
        pruning.prune()


def _repeat(job: Callable[[float], None], every: float, stop: threading.Event) -> None:
    """`job` is told for how many seconds the database has been within reach."""
    awake_at, last_fault = time.monotonic(), ""
    while not stop.is_set():
        try:
            job(time.monotonic() - awake_at)
            last_fault = ""
        except Exception as fault:
            is_outage = isinstance(fault, DatabaseError)
            if repr(fault) != last_fault:
                _log.error("the worker failed, and goes on: %s", printable(repr(fault)), exc_info=not is_outage)
            last_fault = repr(fault)
            if is_outage:
                awake_at = time.monotonic()
            connection.close()  # the next query opens another
        stop.wait(every)
    connection.close()
