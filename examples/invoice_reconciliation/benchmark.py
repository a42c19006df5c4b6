"""The reliability benchmark: python -m examples.invoice_reconciliation.benchmark"""

import argparse
import logging
import os
import sys
from pathlib import Path

from .families import FAMILIES, TASKS
from .job import BUDGET_USD, DEFAULT_MODEL, run_job
from .reports import failure_report, summary, timing_report
from .service import ServiceError, isolated_service


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m examples.invoice_reconciliation.benchmark", description="Run jobs whose right outcome is known."
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], metavar="N", help="default: 1 2 3")
    parser.add_argument("--only", nargs="+", choices=FAMILIES, default=list(FAMILIES), metavar="FAMILY")
    parser.add_argument("--gemini", action="store_true", help=f"add the real tasks, with ${BUDGET_USD} for each")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="default: %(default)s")
    parser.add_argument("--out", type=Path, default=Path("dist/reliability"), help="default: %(default)s")
    options = parser.parse_args(argv)
    if options.gemini and not os.environ.get("GEMINI_API_KEY"):
        parser.error("--gemini needs GEMINI_API_KEY")
    try:
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder {options.out}: {error.strerror}")

    jobs = [(name, seed, None) for name in options.only for seed in options.seeds]
    real_jobs = [(name, options.seeds[0], options.model) for name in options.only if options.gemini and name in TASKS]
    results = []
    with isolated_service() as service:
        for name, seed, model in (*jobs, *real_jobs):
            results.append(result := run_job(service, name, seed, model))
            mark, seen = "WRONG" if result.surprises else "ok", result.outcome
            print(f"{mark:6}{name:24}seed {seed:<4}{model or 'scripted'}: {seen.state}, {seen.verdict}", flush=True)
            for surprise in result.surprises:
                print(f"      {surprise}")

    (options.out / "failures.md").write_text(failure_report(results), encoding="utf-8")
    (options.out / "timing.md").write_text(timing_report(results), encoding="utf-8")
    print(f"\n{summary(results)}\nfailures.md and timing.md are in {options.out}.")
    return 1 if any(result.surprises for result in results) else 0


if __name__ == "__main__":
    logging.getLogger("headway").setLevel(logging.ERROR)  # findings are expected here, and go in the reports
    try:
        sys.exit(main())
    except ServiceError as error:
        sys.exit(str(error))
