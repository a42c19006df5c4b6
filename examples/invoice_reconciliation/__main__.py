"""Runs one scenario: python -m examples.invoice_reconciliation healthy"""

import argparse
import json
import os
import sys

from .job import DEFAULT_MODEL, run_job
from .service import ServiceError, isolated_service

SCENARIOS = {"healthy": "partial-progress", "stuck": "contradiction", "observation": "contradiction-observed"}


def main() -> int:
    parser = argparse.ArgumentParser("python -m examples.invoice_reconciliation", description="Reconcile a ledger.")
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("--seed", type=int, default=1, help="chooses the books (default: %(default)s)")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="used if GEMINI_API_KEY is set (default: %(default)s)")
    options = parser.parse_args()
    model = options.model if os.environ.get("GEMINI_API_KEY") else None
    print(f"Planner: {model or 'scripted, since GEMINI_API_KEY is not set'}", flush=True)

    with isolated_service() as service:
        result = run_job(service, SCENARIOS[options.scenario], options.seed, model)

    for step in result.steps:
        print(" ", json.dumps(step))
    print(f"The ledger is {'' if result.outcome.reconciled else 'not '}reconciled.")
    print(f"The service says: {result.outcome.state}, {result.outcome.verdict}. {result.run['reason']}".strip())
    print(f"{result.run['model_calls']} model calls cost ${result.run['cost'] / 1_000_000:.4f}.")
    for surprise in result.surprises:
        print(f"Unexpected: {surprise}")
    return 1 if result.surprises else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ServiceError as error:
        sys.exit(str(error))
