"""How far an edit can move the other lines of its file, and an error with them."""

import re
from collections.abc import Mapping

from headway.core.calls import ToolCall
from headway.signals.intent import Intent
from headway.signals.tools import read_tool

_SED_SCRIPT = r"""(?:\bsed| -e)(?: -\S+| '')* ['"]?[\d,]*(..)"""
_WRITE_IN_SHELL = r"(?:cd \S+ && )?cat (?:> ?\S+ <<|<< ?\S+ > ?[^>])"


def shift(call: ToolCall, intent: Intent) -> tuple[int, ...]:
    """The most lines up and down. Empty if the call does not show that."""
    if intent.before:
        return _replaced(intent.before, intent.after)
    if isinstance(edits := call.arguments.get("edits"), list):
        parts = [read_tool(ToolCall("edit", edit)) for edit in edits if isinstance(edit, Mapping)]
        if not all(part.before for part in parts):
            return ()
        return tuple(map(sum, zip(*(_replaced(part.before, part.after) for part in parts), strict=True)))
    for text in call.arguments.values():
        if isinstance(text, str) and not intent.after and ("\n@@" in text or "*** Update File: " in text):
            return _reach(text.count("\n-") - text.count("\n--- "), text.count("\n+") - text.count("\n+++ "))
    scripts = re.findall(_SED_SCRIPT, intent.command) if "sed " in intent.command else []
    if scripts and all(re.match(r"s\W", script) for script in scripts):
        return (0, intent.command.count("\\n") + intent.command.count("\n"))
    return ()


def lines_written(call: ToolCall, intent: Intent) -> tuple[int, ...]:
    """The first and last line, if the call writes a whole file."""
    if not intent.target or intent.before:
        return ()
    if intent.command:
        return (1, intent.command.count("\n") - 1) if re.match(_WRITE_IN_SHELL, intent.command) else ()
    # A number among the arguments says where in the file the text goes.
    is_part = any(type(value) is int for value in call.arguments.values())
    if not intent.after or is_part or "insert" in call.name.lower() or "append" in call.name.lower():
        return ()
    return (1, intent.after.count("\n") + 1)


def _replaced(before: str, after: str) -> tuple[int, ...]:
    old, new = before.split("\n"), after.split("\n")
    for _ in ("end", "start"):  # lines at either end that only say where the edit goes
        while old and new and old[-1] == new[-1]:
            del old[-1], new[-1]
        old.reverse()
        new.reverse()
    return _reach(len(old), len(new))


def _reach(removed: int, added: int) -> tuple[int, ...]:
    """A statement that is rewritten can go from one end of the old lines to the other end of the new."""
    kept = min(removed, added, 1)
    return (removed - kept, added - kept)
