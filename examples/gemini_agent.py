"""Gemini fixes a failing test in a temporary copy of examples/shop, while Headway supervises.

    GEMINI_API_KEY=... python examples/gemini_agent.py

The code that the model writes is run on your machine, as you.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from google import genai
from google.genai import errors, types

from headway import Client, SupervisedRun, SupervisorPaused, SupervisorStopped

T = TypeVar("T")

TASK = "A test in test_checkout.py fails. Fix checkout.py, and run the tests after each edit."


class Project:
    """The model's tools. Gemini reads their signatures and docstrings."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.is_fixed = False

    def read_file(self, path: str) -> str:
        """Return the text of checkout.py or test_checkout.py."""
        if path not in ("checkout.py", "test_checkout.py"):
            raise ValueError("only checkout.py and test_checkout.py can be read")
        return (self.folder / path).read_text(encoding="utf-8")

    def write_file(self, path: str, content: str) -> str:
        """Replace the whole text of checkout.py."""
        if path != "checkout.py":
            raise ValueError("only checkout.py can be changed")
        self.is_fixed = False
        (self.folder / path).write_bytes(content.encode())
        return "Saved."

    def run_tests(self) -> str:
        """Run the tests and return their output."""
        result = subprocess.run(
            # Without -B, an edit of the same size in the same second would be hidden by cached bytecode.
            [sys.executable, "-B", "-m", "unittest", "-v"],
            cwd=self.folder,
            env={name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=30,
        )
        self.is_fixed = result.returncode == 0 and result.stdout.rstrip().endswith("OK")
        return result.stdout  # Headway reads the test results from this text


class Agent:
    def __init__(self, run: SupervisedRun, gemini: genai.Client, project: Project, wait_seconds: float) -> None:
        self.run, self.project, self.wait_seconds = run, project, wait_seconds
        self.gemini = run.wrap_gemini(gemini)  # each request is now checked and metered
        self.tools: dict[str, Callable[..., str]] = {
            "read_file": project.read_file,
            "write_file": project.write_file,
            "run_tests": project.run_tests,
        }
        self.unsent = [types.Part(text=TASK)]  # what the model is told next

    def fix(self, model: str) -> None:
        """Work until the tests pass. The budget, the call cap and the rules are what end a hopeless run."""
        config = types.GenerateContentConfig(
            tools=list(self.tools.values()),
            # The loop calls the tools itself, so that each goes through `run.tool`.
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            max_output_tokens=4000,
        )
        chat = self.gemini.chats.create(model=model, config=config)

        def ask() -> types.GenerateContentResponse:
            self.pass_on(self.run.check().nudge)
            return chat.send_message(list(self.unsent))

        while not self.project.is_fixed:
            reply = self.through_pauses(ask)
            self.unsent = []
            answers = [self.through_pauses(partial(self.use_tool, call)) for call in reply.function_calls or []]
            self.unsent[:0] = answers or [types.Part(text=TASK)]

    def use_tool(self, call: types.FunctionCall) -> types.Part:
        print(f"Gemini calls {call.name!r}")
        try:
            if call.name not in self.tools:
                raise ValueError(f"the tools are {', '.join(self.tools)}")
            answer = {"output": self.run.tool(call.name, self.tools[call.name], **(call.args or {}))}
        except SupervisorPaused:
            raise  # not the tool's failure, so the model must not be left to retry it
        except Exception as error:
            answer = {"error": str(error)}
        return types.Part(function_response=types.FunctionResponse(id=call.id, name=call.name, response=answer))

    def through_pauses(self, step: Callable[[], T]) -> T:
        """A paused run refuses a step before it starts, so it can be tried again once a person resumes the run."""
        while True:
            try:
                return step()
            except SupervisorPaused as paused:
                if isinstance(paused, SupervisorStopped) or not self.wait_seconds:
                    raise
                print(f"Waiting: {paused.reason}\nTo go on: headway resume {paused.run_id} -m 'a hint'", flush=True)
                self.pass_on(self.run.wait_for_resume(self.wait_seconds).nudge)

    def pass_on(self, nudge: str | None) -> None:
        if nudge:
            self.unsent.append(types.Part(text=nudge))


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Gemini fixes a failing test while Headway supervises.")
    parser.add_argument("--model", default="gemini-3.5-flash-lite", help="default: %(default)s")
    parser.add_argument("--budget", type=float, default=0.25, metavar="USD", help="default: %(default)s")
    parser.add_argument("--wait", type=float, default=0, metavar="SECONDS", help="how long to wait when paused")
    options = parser.parse_args(argv)
    if not (key := os.environ.get("GEMINI_API_KEY")):
        parser.error("set GEMINI_API_KEY")
    if not (options.budget > 0 and options.wait >= 0):
        parser.error("--budget must be positive, and --wait cannot be negative")

    with tempfile.TemporaryDirectory() as folder:
        project = Project(shutil.copytree(Path(__file__).with_name("shop"), Path(folder, "shop")))
        sup = Client(project=project.folder, policy={"mode": "enforce"})
        task = sup.create_task("Fix the checkout test", budget_usd=options.budget, max_calls=30)
        try:
            with SupervisedRun(sup, task) as run:
                print(f"Run {run.run_id}")
                Agent(run, genai.Client(api_key=key), project, options.wait).fix(options.model)
                run.finish("success")
        except SupervisorPaused as paused:
            print(f"Halted: {paused.reason}\nFor the evidence: headway show {paused.run_id}")
            return 1
        except errors.APIError as error:
            print(f"Gemini answered {error.code}: {error.message}", file=sys.stderr)
            return 1
        print(f"The tests pass with this checkout.py:\n\n{project.read_file('checkout.py')}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
