"""Charges a run for the replies in its transcript, each once, however many hook processes read it at a time."""

from collections.abc import Iterator

from headway.core.calls import REPLY_LENGTH, Usage
from headway.core.findings import Decision
from headway.core.fingerprints import checksum
from headway.hosts.session import Session
from headway.hosts.tails import read_tail, stamp
from headway.supervisor import Supervisor

# Its path, the offset up to which it has been charged, and the id of the latest reply.
TRANSCRIPT = "transcript"
_COUNTS = Usage._fields[: Usage._fields.index("service_tier")]


def begin(session: Session, run_id: str, path: str, has_history: bool) -> None:
    """Note a new run's transcript. History that it was resumed or forked with is not its spend."""
    unfinished_line = read_tail(path).rpartition(b"\n")[2]
    with session.changing(run_id, TRANSCRIPT) as note:
        if not note:
            note.update(path=path, offset=stamp(path)[1] - len(unfinished_line) if has_history else 0)


def offset_in(session: Session, run_id: str, path: str) -> int:
    note = session.note(run_id, TRANSCRIPT)
    return int(note["offset"]) if note.get("path") == path else 0


def meter(session: Session, supervisor: Supervisor, host: str, path: str) -> Iterator[Decision]:
    offset = offset_in(session, supervisor.run_id, path)
    if stamp(path)[1] in (0, offset):
        return
    from headway.transcripts.tail import read_usage

    messages, end = read_usage(host, path, offset)
    for message in messages:
        with session.journal.writing():
            # Kept for the whole session, since a sub-agent's transcript may repeat its parent's replies.
            with session.changing(session.id, f"reply {message.message_id or message.at}") as note:
                amends, charged = bool(note), note.get("counts", [0] * len(_COUNTS))
                note["counts"] = list(map(max, charged, message.usage[: len(_COUNTS)]))
                # A host adds to a message in later lines, or writes it all again, whether or not its usage grows.
                heard = note.get("parts", [])
                new_parts = [part for part in message.written if checksum(part) not in heard]
                note["parts"] = [*heard, *set(map(checksum, new_parts))]
            growth = {name: now - before for name, now, before in zip(_COUNTS, note["counts"], charged, strict=False)}
            if not (any(growth.values()) or new_parts):
                continue
            usage, reply = message.usage._replace(**growth), "\n".join(new_parts)[-REPLY_LENGTH:]
            decision = supervisor.after_model(message.model, usage, amends=amends, acted=True, reply=reply)
        yield decision
    # Moved last: if this process is ended early, the next reads the same lines and finds what has been charged.
    with session.changing(supervisor.run_id, TRANSCRIPT) as note:
        if note.get("path") != path or note["offset"] == offset or note["offset"] < end:
            note.update(path=path, offset=end, reply=messages[-1].message_id if messages else note.get("reply", ""))
