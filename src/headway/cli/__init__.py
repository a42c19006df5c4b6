"""The `headway` command. Each command's module is loaded only when that command is run."""

import sys

# name -> (module, what it does). A module has `add_arguments(parser)` and `run(arguments) -> int`.
COMMANDS = {
    "demo": ("demo", "watch two scripted agents fix a bug: one is paused, one is left alone"),
    "replay": ("replay", "judge recorded runs; with no argument, your own agents' histories"),
    "runs": ("runs", "what ran on this machine, what it cost, and what needs you"),
    "show": ("show", "why a run was paused or flagged, with the evidence"),
    "report": ("report", "write a run's report as one HTML page"),
    "pause": ("pause", "pause a run, or all of them"),
    "resume": ("resume", "let a paused run go on"),
    "stop": ("stop", "end a run for good"),
}


def main(argv: list[str] | None = None) -> int:
    from headway.cli.dispatch import dispatch

    return dispatch(sys.argv[1:] if argv is None else argv, COMMANDS)
