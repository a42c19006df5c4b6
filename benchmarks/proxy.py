"""What `headway proxy` adds to a model call, against the same call made directly in the same run.

The client, the proxy and a mock provider are three processes on loopback. The proxy enforces, and holds a budget.
"""

import http.client
import json
import multiprocessing
import re
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from measuring import Row, in_turns, require
from mock_provider import MockProvider, Reply
from work import SOURCE, recorded_runs

STREAMS, STREAM_SECONDS, STREAM_PIECES = 64, 2, 100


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
    command = [sys.executable, "-m", "headway", "proxy", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
        try:
            yield [int(re.search(r"127.0.0.1:(\d+)", line)[1]) for line in (upstream, proxy.stdout.readline())]
        finally:
            proxy.terminate()
            ours.send("end")


def connect(port):
    return closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60))


def timed(connection, messages, **fields):
    """Milliseconds to the last byte of the reply."""
    body = json.dumps({"model": "gpt-5.4", "messages": messages, "max_tokens": 1_000, **fields}).encode()
    started = time.perf_counter()
    connection.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    data = response.read()
    milliseconds = 1_000 * (time.perf_counter() - started)
    is_whole = not fields.get("stream") or data.count(b"word") == STREAM_PIECES
    require(response.status == 200 and is_whole, f"a call failed: {response.status} {data[:300]!r}")
    return milliseconds


def single_requests(count):
    return ([{"role": "user", "content": f"Question {number}"}] for number in range(count))


def agent_steps(count, history):
    """One conversation, in which each request brings a new tool result and keeps the latest `history` of them."""
    steps = []
    for number in range(history + count):
        function = {"name": "read_file", "arguments": json.dumps({"path": f"src/file_{history}_{number}.py"})}
        steps += [
            {"role": "assistant", "tool_calls": [{"id": f"call_{number}", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": f"call_{number}", "content": f"# {number}\n{SOURCE}"},
        ]
        if number >= history:
            yield [{"role": "user", "content": f"Read {history} files at a time"}, *steps[-2 * history :]]


def added(ports, requests):
    """Each request goes both ways in turn, so that both meet the same load. Returns the milliseconds added."""
    with connect(ports[0]) as direct, connect(ports[1]) as proxied:
        return statistics.median(timed(proxied, messages) - timed(direct, messages) for messages in requests)


def parallel_streams(port):
    """Seconds for all of them."""

    def stream(messages):
        with connect(port) as connection:
            timed(connection, messages, stream=True)

    started = time.perf_counter()
    with ThreadPoolExecutor(STREAMS) as pool:
        list(pool.map(stream, single_requests(STREAMS)))
    return time.perf_counter() - started


def measure(quick):
    calls, rounds = (100, 1) if quick else (500, 3)
    with servers() as ports:
        first, later = added(ports, single_requests(calls)), added(ports, agent_steps(calls, 2))
        large = added(ports, agent_steps(calls // 10, 200))
        plain, through = in_turns(rounds, lambda: parallel_streams(ports[0]), lambda: parallel_streams(ports[1]))
    metered = sum(run["input_tokens"] for run in recorded_runs().values()) / Reply().input_tokens
    require(metered == 2 * calls + calls // 10 + (rounds + 1) * STREAMS, f"the proxy metered {metered} calls")

    yield Row("Proxy: added to a call that starts a run", first, "the allowance", 5, at_most=1)
    yield Row("Proxy: added to a call with a tool result", later, "the allowance", 5, at_most=1)
    yield Row("Proxy: added to a call of 450 kB", large, "a small call", later)
    yield Row(f"Proxy: {STREAMS} parallel streams", through, "direct", plain, "s", at_most=1.2)
