"""The work of a healthy agent, which never repeats itself, and what Headway recorded of it."""

import itertools
import json
import subprocess
import sys
import time

SOURCE = "def total(cart):\n    return sum(line.price for line in cart)\n" * 32  # 2 kB

_numbers = itertools.count()


def unique_name():
    """In letters, since the signals are blind to some numbers."""
    return str(next(_numbers)).translate(str.maketrans("0123456789", "ghijklmnop"))


def passing_tests(name):
    """A command and its output."""
    lines = "".join(f"tests/test_{name}.py::test_case_{case} PASSED [{case * 5:3}%]\n" for case in range(1, 21))
    output = f"{' test session starts ':=^80}\ncollected 20 items\n\n{lines}\n{' 20 passed in 0.31s ':=^80}\n"
    return f"cd src && python -m pytest -v tests/test_{name}.py 2>&1 | tail -40", output


def tool_calls():
    """Reads a file, edits it and runs its tests, for ever: each tool's name, arguments and result."""
    while True:
        name = unique_name()
        path, (command, output) = f"src/{name}.py", passing_tests(name)
        yield "read_file", {"path": path}, f"# {name}\n{SOURCE}"
        yield "edit_file", {"path": path, "old": "line.price", "new": f"line.{name}"}, "Edited."
        yield "bash", {"command": command}, output


def small_calls():
    while True:
        name = unique_name()
        yield "look_up_order", {"order": name}, f"Order {name} has been sent."


def time_tools(run, count, calls=tool_calls):
    """The mean milliseconds of `run.tool` around a function that does nothing. A mean includes the periodic work."""
    seconds = 0
    for name, arguments, result in itertools.islice(calls(), count):
        started = time.perf_counter()
        run.tool(name, lambda result=result, **_: result, **arguments)
        seconds += time.perf_counter() - started
    return 1_000 * seconds / count


def recorded_runs(environment=None):
    """The runs in Headway's journal, by id."""
    command = [sys.executable, "-m", "headway", "runs", "--all", "--json"]
    return {run["run_id"]: run for run in json.loads(subprocess.check_output(command, env=environment))}
