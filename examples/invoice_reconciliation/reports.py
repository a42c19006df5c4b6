"""Two reports, kept apart: a wrong outcome fails the benchmark, and a slow one never does."""

import json
import os
import platform
from statistics import median

from .job import Result


def summary(results: list[Result]) -> str:
    def score(group: list[Result]) -> str:
        return f"{sum(not result.surprises for result in group)} of {len(group)} as expected" if group else "not run"

    return (
        f"Scripted controls: {score([result for result in results if not result.model])}. "
        "They check behaviour, and do not measure accuracy.\n"
        f"Real-Gemini tasks: {score([result for result in results if result.model])}."
    )


def failure_report(results: list[Result]) -> str:
    lines = ["# Failures", "", summary(results)]
    for result in results:
        if result.surprises:
            lines += ["", f"## {result.family}, seed {result.seed}, {result.model or 'scripted'}", ""]
            lines += [f"- {surprise}" for surprise in result.surprises]
            lines += ["", "Headway's findings, then the agent's steps:", ""]
            lines += [f"    step {f['step']}: {f['action']} ({f['rule']}) {f['reason']}" for f in result.findings]
            lines += [f"    {json.dumps(step)}" for step in result.steps]
    return "\n".join(lines) + "\n"


def timing_report(results: list[Result]) -> str:
    lines = [
        "# Timing",
        "",
        f"Medians over the seeds. {platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}.",
        "The agent's time includes the planner, the tools and Headway. Sync is the wait, after the agent ends,",
        "until the service shows that.",
        "",
        "| Family | Planner | Model calls | Agent, ms | Sync, ms | Cost, USD |",
        "|---|---|---|---|---|---|",
    ]
    for family, model in dict.fromkeys((result.family, result.model) for result in results):
        group = [result for result in results if (result.family, result.model) == (family, model)]
        lines.append(
            f"| {family} | {model or 'scripted'} "
            f"| {median(result.run['model_calls'] for result in group):g} "
            f"| {median(result.agent_seconds for result in group) * 1000:.0f} "
            f"| {median(result.sync_seconds for result in group) * 1000:.0f} "
            f"| {median(result.run['cost'] for result in group) / 1_000_000:.4f} |"
        )
    return "\n".join(lines) + "\n"
