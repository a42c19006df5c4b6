"""Follows the replies and their usage in a session that is still being written, for hooks."""

import os
from importlib import import_module
from typing import NamedTuple

from headway.core.calls import Usage
from headway.spend.framing import parse_object


class MessageUsage(NamedTuple):
    # Unique within its file.
    message_id: str
    # Empty when the record does not name it.
    model: str
    usage: Usage
    at: float | None
    # The parts of the reply that these lines hold.
    written: list[str]


def read_usage(host: str, path: str, offset: int = 0) -> tuple[list[MessageUsage], int]:
    """The usage in the whole lines after `offset`, and the offset to pass next time.

    A message may come again in a later call, with the same or larger counts: keep the last for each id.
    A file that cannot be read yet gives nothing, and one that has been replaced is read from its start.
    """
    session = getattr(import_module(f"headway.transcripts.{host}"), f"{host.title()}Session")()
    if not os.path.isfile(path):
        return [], offset
    try:
        with open(path, "rb") as file:
            file.seek(max(offset - 1, 0))
            position = offset if offset > 0 and file.read(1) == b"\n" else 0
            file.seek(position)
            if position:
                session.resume(path, position)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                position += len(line)
                if any(mark in line for mark in session.usage_marks):
                    session.add(parse_object(line.decode("utf-8-sig", "replace")) or {})
    except OSError:
        return [], offset
    return [MessageUsage(d.id, d.model or "", d.usage, d.at, d.written()) for d in session.drafts if d.usage], position
