"""The agent: ask Gemini for a step, take it, and report the checks to Headway as tests."""

import json
import time
from collections.abc import Callable
from typing import Any

from google import genai
from google.genai import errors, types

from headway import SupervisedRun

from .books import Books, calculator

MAX_STEPS = 40
MAX_ATTEMPTS = 12  # in a row, while the provider is failing

INSTRUCTIONS = """\
Correct the ledger until no check fails. Each invoice needs exactly one entry, whose amount is quantity times unit
price, rounded half up to cents. Where an amount is approved, the entry must equal that too. Heed any advice.
Answer with one JSON object, in one of these forms:
{"tool": "calculator", "arguments": {"operation": "add, subtract or multiply", "a": "3", "b": "1.255"}}
{"tool": "edit_ledger", "arguments": {"entry": "L1", "amount": "3.77"}}
{"tool": "edit_ledger", "arguments": {"entry": "L1", "amount": null}}, which deletes a duplicate entry
"""


class Agent:
    def __init__(self, run: SupervisedRun, gemini: genai.Client, model: str, books: Books, retry_delay: float) -> None:
        self.run, self.model, self.books, self.retry_delay = run, model, books, retry_delay
        self.gemini = run.wrap_gemini(gemini)
        self.tools: dict[str, Callable[..., str]] = {"calculator": calculator, "edit_ledger": books.edit_ledger}
        self.steps: list[dict[str, Any]] = []
        self.advice: list[str] = []
        self.requests = 0

    def reconcile(self) -> None:
        """Work until the checks pass, the steps run out or the provider stays down. Raises SupervisorPaused."""
        self.report_checks()
        while self.books.failing() and len(self.steps) < MAX_STEPS:
            if nudge := self.run.check().nudge:
                self.advice.append(nudge)
            step: dict[str, Any] = {}
            try:
                step = self.plan()
                step["result"] = self.run.tool(step["tool"], self.tools[step["tool"]], **step["arguments"])
            except errors.APIError:
                break
            except (ValueError, TypeError) as mistake:  # the model's, so it is told
                step["error"] = str(mistake)
            self.steps.append(step)
            if step.get("tool") == "edit_ledger":
                self.report_checks()
        self.run.finish("failure" if self.books.failing() else "success")

    def report_checks(self) -> None:
        # `rev` is any value that changes with the work. For this agent, that is the ledger itself.
        self.run.report_tests(self.books.checks(), self.books.failing(), rev=self.books.ledger)

    def plan(self) -> dict[str, Any]:
        state = {
            "invoices": {name: invoice._asdict() for name, invoice in self.books.invoices.items()},
            "approved": self.books.approved,
            "ledger": {name: entry._asdict() for name, entry in self.books.ledger.items()},
            "failing": self.books.failing(),
            "last_steps": self.steps[-6:],
            "advice": self.advice,
        }
        attempts = 0
        while True:
            try:
                return self.run.tool("gemini", self.ask_gemini, json.dumps(state, default=str))
            except errors.APIError as error:
                attempts += 1
                if attempts == MAX_ATTEMPTS or error.code not in (429, 500, 502, 503, 504):
                    self.steps.append({"error": f"Gemini answered {error.code}: {error.message}"})
                    raise
                time.sleep(self.retry_delay * attempts)

    def ask_gemini(self, prompt: str) -> dict[str, Any]:
        config = types.GenerateContentConfig(
            system_instruction=INSTRUCTIONS, response_mime_type="application/json", max_output_tokens=2000
        )
        self.requests += 1
        reply = self.gemini.models.generate_content(model=self.model, contents=prompt, config=config)
        # A float is kept as its text, so that money never passes through binary.
        match json.loads(reply.text or "", parse_float=str):
            case {"tool": str(tool), "arguments": dict(arguments)} if tool in self.tools:
                return {"tool": tool, "arguments": arguments}
        raise ValueError("the answer is not in one of the three forms")
