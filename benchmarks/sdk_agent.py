"""One side of the SDK benchmark: `sdk_agent.py MODULE PROVIDER_URL`. The two SDKs take the same calls.

Each line of input asks for one short run, and is answered with its id and its times in milliseconds.
"""

import importlib
import json
import statistics
import sys
import time

from work import small_calls, time_tools, unique_name

TOOL_CALLS, CHECKS, MODEL_CALLS = 30, 30, 10
MODEL = "gpt-5.4"


def milliseconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return 1_000 * (time.perf_counter() - started)


def ask(client):
    client.chat.completions.create(model=MODEL, messages=[{"role": "user", "content": unique_name()}], max_tokens=500)


def main(module, provider_url):
    from openai import OpenAI

    sdk = importlib.import_module(module)
    if module == "headway":
        client, policy = sdk.Client(), {"mode": "enforce"}
    else:
        client, policy = sdk.Client(), {"observation_mode": False}
    plain, to_wrap = (OpenAI(base_url=f"{provider_url}/v1", api_key="made-up") for _ in range(2))
    for _ in sys.stdin:
        with sdk.SupervisedRun(client, client.create_task("Benchmark", budget_usd=100, policy=policy)) as run:
            tool = time_tools(run, TOOL_CALLS)
            small = time_tools(run, TOOL_CALLS, small_calls)
            check = statistics.mean(milliseconds(run.check) for _ in range(CHECKS))
            wrapped = run.wrap_openai(to_wrap)
            added = statistics.median(milliseconds(ask, wrapped) - milliseconds(ask, plain) for _ in range(MODEL_CALLS))
        print(json.dumps([run.run_id, tool, check, added, small]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
