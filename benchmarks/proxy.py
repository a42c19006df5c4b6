"""What `headway proxy` adds to a model call, against the same call made directly in the same run.

    python benchmarks/proxy.py

The client, the proxy and a mock provider are three processes on loopback. The proxy enforces, and holds a budget.
"""

import argparse
import http.client
import json
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from mock_provider import MockProvider, Reply

MOST_ADDED_MS, MOST_STREAM_RATIO = 5, 1.2
STREAMS, STREAM_SECONDS, STREAM_PIECES = 64, 2, 100
TOOL_OUTPUT = "def total(cart):\n    return sum(line.price for line in cart)\n" * 32  # 2 kB


def provide(pipe):
    streamed = Reply("word " * STREAM_PIECES, pieces=STREAM_PIECES, gap=STREAM_SECONDS / STREAM_PIECES)

    def answer(request):
        provider.requests.clear()
        return streamed if request.body.get("stream") else Reply()

    with MockProvider(answer) as provider:
        pipe.send(provider.url)
        pipe.recv()


@contextmanager
def servers():
    """The ports of the provider and of the proxy before it."""
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=provide, args=(theirs,), daemon=True).start()
    upstream = ours.recv()
    options = ["--port", "0", "--upstream", upstream, "--enforce", "--budget", "100000"]
    with tempfile.TemporaryDirectory() as home:
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("HEADWAY_", "XDG_"))}
        environment |= {"HOME": home, "HEADWAY_HOME": home}
        command = [sys.executable, "-m", "headway", "proxy", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=home, env=environment) as proxy:
            try:
                yield [int(re.search(r"127.0.0.1:(\d+)", line)[1]) for line in (upstream, proxy.stdout.readline())]
            finally:
                proxy.terminate()
                ours.send("end")


def connect(port):
    return closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60))


def timed(connection, messages, **fields):
    """Seconds to the first byte of the reply's body, and to its last."""
    body = json.dumps({"model": "gpt-5.4", "messages": messages, "max_tokens": 1_000, **fields}).encode()
    started = time.perf_counter()
    connection.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    data = response.read(1)
    first = time.perf_counter()
    data += response.read()
    ended = time.perf_counter()
    if response.status != 200 or (fields.get("stream") and data.count(b"word") != STREAM_PIECES):
        raise SystemExit(f"a call failed: {response.status} {data[:300]!r}")
    return first - started, ended - started


def single_requests(count):
    return ([{"role": "user", "content": f"Question {number}"}] for number in range(count))


def agent_steps(count, history):
    """One conversation, in which each request brings a new tool result and keeps the latest `history` of them."""
    steps = []
    for number in range(history + count):
        function = {"name": "read_file", "arguments": json.dumps({"path": f"src/file_{history}_{number}.py"})}
        steps += [
            {"role": "assistant", "tool_calls": [{"id": f"call_{number}", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": f"call_{number}", "content": f"# {number}\n{TOOL_OUTPUT}"},
        ]
        if number >= history:
            yield [{"role": "user", "content": f"Read {history} files at a time"}, *steps[-2 * history :]]


def compare_calls(name, ports, requests):
    """Each request goes both ways in turn, so that both meet the same load. Returns the milliseconds added."""
    with connect(ports[0]) as direct, connect(ports[1]) as proxied:
        times = [[1_000 * timed(way, messages)[1] for way in (direct, proxied)] for messages in requests]
    plain, through = map(statistics.median, zip(*times, strict=True))
    slow = statistics.quantiles([second - first for first, second in times], n=20)[-1]
    print(
        f"{name}: direct {plain:.2f} ms, proxied {through:.2f} ms, {through / plain:.1f}x; "
        f"adds {through - plain:.2f} ms (95th percentile {slow:.2f})"
    )
    return through - plain


def parallel_streams(port):
    """Seconds for all of them, and the median to a first byte."""

    def stream(messages):
        with connect(port) as connection:
            return timed(connection, messages, stream=True)[0]

    started = time.perf_counter()
    with ThreadPoolExecutor(STREAMS) as pool:
        firsts = list(pool.map(stream, single_requests(STREAMS)))
    return time.perf_counter() - started, statistics.median(firsts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--calls", type=int, default=500, help="of each small kind (default: %(default)s)")
    calls = max(parser.parse_args().calls, 20)
    with servers() as ports:
        added = max(
            compare_calls("small call that starts a run", ports, single_requests(calls)),
            compare_calls("small call with a tool result", ports, agent_steps(calls, 2)),
        )
        compare_calls("call with 200 tool results, 450 kB", ports, agent_steps(calls // 10, 200))
        (plain, plain_first), (through, through_first) = map(parallel_streams, ports)
    print(
        f"{STREAMS} parallel streams: direct {plain:.2f} s, proxied {through:.2f} s, {through / plain:.2f}x; "
        f"first byte after {1_000 * plain_first:.0f} ms and {1_000 * through_first:.0f} ms"
    )
    is_met = added <= MOST_ADDED_MS and through / plain <= MOST_STREAM_RATIO
    print(f"targets (a small call +{MOST_ADDED_MS} ms, streams {MOST_STREAM_RATIO}x): {'met' if is_met else 'MISSED'}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
