"""Printing for people and for programs. An agent's text never reaches the terminal as control codes."""

import json
import shlex
import shutil
import sys
import time
from collections.abc import Sequence

from headway.core.text import printable


def complain(message: str) -> None:
    print(f"headway: {printable(message)}", file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value))


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[int] = (), indent: str = ""
) -> None:
    """`right` lists the columns that hold numbers. The last column is never padded."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows) if row]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.rjust(width) if place in right else cell.ljust(width)
            for place, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        print((indent + "  ".join(cells)).rstrip())


def command_for(verb: str, run_id: str) -> str:
    """A line that is safe to paste, whatever the id holds."""
    return f"headway {verb} {'-- ' * run_id.startswith('-')}{shlex.quote(printable(run_id))}"


def ago(moment: float) -> str:
    seconds = max(time.time() - moment, 0)
    for unit, length in (("d", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= length:
            return f"{int(seconds // length)} {unit} ago"
    return "just now"


def utc(moment: float) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment)) if moment else None


class ProgressBar:
    """Drawn on standard error, and only when that is a terminal."""

    def __init__(self) -> None:
        self._enabled = sys.stderr.isatty()
        self._drawn_at = 0.0

    def draw(self, share: float, label: str) -> None:
        if self._enabled and time.monotonic() - self._drawn_at > 0.1:
            self._drawn_at = time.monotonic()
            filled = round(24 * min(share, 1))
            line = f"[{'#' * filled}{'.' * (24 - filled)}] {min(share, 1):4.0%}  {label}"
            print(f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._drawn_at:
            self._drawn_at = 0.0
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
