"""Scores `headway replay` against labelled runs. docs/accuracy.md defines the figures.

usage: headway replay --json FOLDER/*.jsonl.xz | accuracy.py FOLDER

FOLDER holds labels.csv (run_id, resolved) and stuck.jsonl (run_id, label, recovered, stretches of from and to).
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path

DEAD_END_STEPS = 20
# A finding this many steps after a stretch still belongs to it.
GRACE = 2
ALARMS = ("nudge", "pause")


def main(folder):
    findings = {run["run_id"]: run["findings"] for run in map(json.loads, sys.stdin)}
    figures = defaultdict(list)

    def had(run_id, actions, stretches=({"from": 0, "to": sys.maxsize},)):
        steps = [finding["step"] for finding in findings[run_id] if finding["action"] in actions]
        return any(each["from"] <= step <= each["to"] + GRACE for each in stretches for step in steps)

    for run in map(json.loads, (folder / "stuck.jsonl").read_text().splitlines()):
        if run["label"] == "healthy":
            figures["look-alikes alarmed"].append(had(run["run_id"], ALARMS))
        elif run["label"] == "stuck":
            figures["loops caught"].append(had(run["run_id"], ALARMS, run["stretches"]))
            long = [each for each in run["stretches"] if each["to"] - each["from"] + 1 >= DEAD_END_STEPS]
            if long and not run["recovered"]:
                figures["dead ends paused"].append(had(run["run_id"], ("pause",), long))
    for run in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        group = "successes" if run["resolved"] == "1" else "failures"
        for name, actions in (("flagged", ("flag", *ALARMS)), ("alarmed", ALARMS), ("paused", ("pause",))):
            figures[f"{group} {name}"].append(had(run["run_id"], actions))
    for name, hits in sorted(figures.items()):
        print(f"{name:20} {sum(hits):4} of {len(hits):5,}  {sum(hits) / len(hits):6.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
