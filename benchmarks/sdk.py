"""What `run.tool`, `run.check` and a wrapped model call add, against agent-supra's SDK and its server on loopback."""

import json
import subprocess
import sys
from contextlib import contextmanager

from measuring import HERE, Row, in_turns, require
from mock_provider import MockProvider, Reply
from sdk_agent import MODEL, MODEL_CALLS, TOOL_CALLS
from servers import SUPRA, supra_events, supra_server
from work import recorded_runs, unique_name


@contextmanager
def agent(python, module, provider):
    """A function that has the agent do one run and returns its times, and the ids of those runs."""
    command, run_ids = [python, HERE / "sdk_agent.py", module, provider.url], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def one_run():
            print(file=process.stdin, flush=True)
            answer = process.stdout.readline()
            require(answer, f"the agent that uses {module} has ended")
            run_id, *times = json.loads(answer)
            run_ids.append(run_id)
            return times

        yield one_run, run_ids


def measure(quick):
    with (
        supra_server(AGENT_SUPRA_PRICES=json.dumps({MODEL: [2.5, 15]})) as api,
        MockProvider(lambda _: Reply(tool=("read_file", {"path": unique_name()}))) as provider,
        agent(sys.executable, "headway", provider) as (our_run, our_ids),
        agent(SUPRA / "python", "agent_supra", provider) as (their_run, their_ids),
    ):
        ours, theirs = in_turns(5 if quick else 30, our_run, their_run)
        for run_id in their_ids:
            metered = [event for event in supra_events(api, run_id, "model.call") if event["data"]["cost_micros"]]
            counts = len(supra_events(api, run_id, "tool.finished")), len(metered)
            require(counts == (2 * TOOL_CALLS, MODEL_CALLS), f"agent-supra stored {counts} tool and model calls")
    for run in map(recorded_runs().get, our_ids):
        counts = run["tool_calls"], run["model_calls"], run["input_tokens"], run["unpriced_calls"]
        require(counts == (2 * TOOL_CALLS, MODEL_CALLS, MODEL_CALLS * Reply().input_tokens, 0), f"Headway stored {run}")

    yield Row("`run.tool`, a short look-up", ours[3], "agent-supra", theirs[3], at_most=0.07)
    yield Row("`run.tool`, coding work", ours[0], "agent-supra", theirs[0], at_most=0.07)
    yield Row("`run.check`", ours[1], "agent-supra", theirs[1], at_most=1 / 20)
    yield Row("Added to a wrapped model call", ours[2], "agent-supra", theirs[2], at_most=1 / 10)
