"""The time of one verdict, over the guard's test cases. The commands are only judged, never run."""

import json
import statistics
import tempfile
import time

from guard_world import build_world, placed
from measuring import HERE, Row, require

from headway.guard import judge_command


def measure(quick):
    scene = build_world(tempfile.mkdtemp())
    cases = map(json.loads, (HERE.parent / "tests/data/guard/cases.jsonl").read_text().splitlines())
    commands = {placed(case["input"], scene): case["expect"] for case in cases if case["tool"] == "bash"}
    times = {command: [] for command in commands}
    for _ in range(3 if quick else 15):
        for command, expected in commands.items():
            started = time.perf_counter()
            verdict = judge_command(command, scene)
            times[command].append(1_000 * (time.perf_counter() - started))
            require(bool(verdict.denial) == (expected == "deny"), f"the guard did not {expected} {command!r}")
    typical = statistics.median(map(statistics.median, times.values()))
    yield Row("A guard verdict", typical, "the allowance", 1, at_most=1)
