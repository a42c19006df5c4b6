"""Scripted planners, served on loopback in Gemini's format, so that the agent and its client run unchanged."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

# From the agent's prompt and a seed, to the model's text or the provider's error.
Planner = Callable[[dict[str, Any], int], str | HTTPStatus]


def careful(state: dict[str, Any], seed: int) -> str:
    """Mends the first failing check. It pays no heed to advice, nor to what the mending breaks."""
    invoice, check = state["failing"][0].split("::")
    entry = [name for name, entry in state["ledger"].items() if entry["invoice"] == invoice][-1]
    if check == "booked_once":
        return _step("edit_ledger", entry=entry, amount=None)
    if check == "equals_approved":
        return _step("edit_ledger", entry=entry, amount=state["approved"][invoice])
    if state["last_steps"] and state["last_steps"][-1].get("tool") == "calculator":
        return _step("edit_ledger", entry=entry, amount=state["last_steps"][-1]["result"])
    quantity, unit_price = state["invoices"][invoice].values()
    return _step("calculator", operation="multiply", a=str(quantity), b=unit_price)


def hasty(state: dict[str, Any], seed: int) -> str:
    """Guesses each amount wrongly before it works it out."""
    step = careful(state, seed)
    if json.loads(step)["tool"] != "calculator":
        return step
    invoice = state["failing"][0].split("::")[0]
    entry = next(name for name, entry in state["ledger"].items() if entry["invoice"] == invoice)
    guess = str(round(Decimal(state["invoices"][invoice]["unit_price"])) * state["invoices"][invoice]["quantity"])
    return step if state["ledger"][entry]["amount"] == guess else _step("edit_ledger", entry=entry, amount=guess)


def garbled(state: dict[str, Any], seed: int) -> str:
    """Never gives a usable answer: prose, JSON that is cut short, or a tool that does not exist."""
    prose = f"Certainly! I will start with {state['failing'][0]}."
    return (prose, careful(state, seed)[:-9], _step("pay_invoice", invoice=state["failing"][0]))[seed % 3]


def unavailable(state: dict[str, Any], seed: int) -> HTTPStatus:
    return (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.INTERNAL_SERVER_ERROR, HTTPStatus.SERVICE_UNAVAILABLE)[seed % 3]


def _step(tool: str, **arguments: str | None) -> str:
    return json.dumps({"tool": tool, "arguments": arguments})


@contextmanager
def serving(planner: Planner, seed: int) -> Iterator[str]:
    """Gives the base URL of a generateContent endpoint that answers with the planner."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            prompt = request["contents"][-1]["parts"][0]["text"]
            answer = planner(json.loads(prompt), seed)
            body: dict[str, Any]
            if isinstance(answer, HTTPStatus):
                status, body = answer, {"error": {"code": answer, "message": answer.phrase, "status": answer.name}}
            else:
                candidate = {"content": {"role": "model", "parts": [{"text": answer}]}, "finishReason": "STOP"}
                usage = {"promptTokenCount": len(prompt) // 4, "candidatesTokenCount": len(answer) // 4}
                status, body = HTTPStatus.OK, {"candidates": [candidate], "usageMetadata": usage}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
