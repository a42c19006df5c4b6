"""Whether an event late in a very long run costs more time or memory than an early one."""

import os
import tempfile
from pathlib import Path

from measuring import Row, in_turns, require
from work import recorded_runs, time_tools

from headway import Client, SupervisedRun

EARLY, TIMED = 100, 150
SETTLED = 10_000  # by this step SQLite's page cache and the rules' windows are full


def new_run(client):
    return SupervisedRun(client, client.create_task("Benchmark", policy={"mode": "enforce"}))


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure(quick):
    steps, rounds = (15_000, 5) if quick else (100_000, 20)
    small_journal = Client(home=tempfile.mkdtemp())

    def early():
        with new_run(small_journal) as young:
            time_tools(young, EARLY)
            return time_tools(young, TIMED)

    with new_run(Client()) as run:
        time_tools(run, SETTLED)
        memory_before = resident_megabytes()
        time_tools(run, steps - SETTLED)
        memory = resident_megabytes()
        late, soon = in_turns(rounds, lambda: time_tools(run, TIMED), early)
    stored = recorded_runs()[run.run_id]["tool_calls"]
    require(stored == steps + (rounds + 1) * TIMED, f"Headway stored {stored} tool calls")

    yield Row(f"An event at step {steps:,}", late, f"step {EARLY}", soon, at_most=1.5)
    yield Row(f"Memory at step {steps:,}", memory, f"step {SETTLED:,}", memory_before, "MB", at_most=1.1)
