"""Runs the agent once, then asks the service what became of the run."""

import os
import time
from contextlib import closing, nullcontext
from typing import Any, NamedTuple

from google import genai

from headway import Client, SupervisedRun, SupervisorPaused

from .agent import Agent
from .families import FAMILIES, Outcome
from .faults import make_books
from .scripted import serving
from .service import Service

DEFAULT_MODEL = "gemini-3.5-flash-lite"
BUDGET_USD = 0.25
LOOP_RULES = ("no_progress", "cyclic_loop", "same_error", "exact_repeat", "no_action")


class Result(NamedTuple):
    family: str
    seed: int
    model: str | None  # None for the scripted planner
    outcome: Outcome
    run: dict[str, Any]  # from the service
    findings: list[dict[str, Any]]  # from the service, oldest first
    steps: list[dict[str, Any]]  # from the agent
    agent_seconds: float
    sync_seconds: float  # from the agent's end until the service showed it

    @property
    def surprises(self) -> list[str]:
        compared = zip(Outcome._fields, FAMILIES[self.family].expected, self.outcome, strict=True)
        return [f"{name} should be {wanted!r}, not {seen!r}" for name, wanted, seen in compared if wanted != seen]


def run_job(service: Service, name: str, seed: int, model: str | None = None) -> Result:
    family = FAMILIES[name]
    books = make_books(family.faults, seed)
    policy = {"mode": family.mode, "prices": {"scripted": {"input": 0, "output": 0}}}
    with (
        nullcontext() if model else serving(family.planner, seed) as url,
        _gemini_client(url) as gemini,
        closing(Client(project=service.folder, policy=policy)) as sup,
    ):
        started = time.monotonic()
        task = sup.create_task(f"Reconcile invoices: {name}, seed {seed}", budget_usd=BUDGET_USD)
        run = SupervisedRun(sup, task)
        agent = Agent(run, gemini, model or "scripted", books, retry_delay=1 if model else 0)
        try:
            with run:
                agent.reconcile()
        except SupervisorPaused:
            pass  # the service is asked why
        except Exception as error:
            if not model:
                raise
            agent.steps.append({"error": repr(error)})  # a lost connection fails this job, not those after it
        ended = time.monotonic()

    reported = service.ended_run(run.run_id)
    seconds = ended - started, time.monotonic() - ended
    findings = service.get(f"/runs/{run.run_id}/findings?limit=500")["items"][::-1]
    outcome = Outcome(
        state=reported["state"],
        verdict=_verdict(findings),
        nudged=bool(agent.advice),
        edited=any(step.get("tool") == "edit_ledger" and "result" in step for step in agent.steps),
        reconciled=not books.failing(),
        metered=reported["model_calls"] == agent.requests,
    )
    return Result(name, seed, model, outcome, reported, findings, agent.steps, *seconds)


def _gemini_client(scripted_url: str | None) -> genai.Client:
    if scripted_url:
        return genai.Client(vertexai=False, api_key="made-up", http_options={"base_url": scripted_url})
    return genai.Client(vertexai=False, api_key=os.environ["GEMINI_API_KEY"])


def _verdict(findings: list[dict[str, Any]]) -> str:
    for action, done in (("pause", "paused"), ("nudge", "nudged")):
        for finding in findings:
            if finding["action"] == action:
                cause = "a loop" if finding["rule"] in LOOP_RULES else finding["rule"]
                return f"{'' if finding['enforced'] else 'would have '}{done} for {cause}"
    return "left alone"
