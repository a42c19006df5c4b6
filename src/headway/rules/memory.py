"""Bounded memory for rules."""

from typing import TypeVar

# Evidence keeps where a stretch began and its latest steps.
MAX_EVIDENCE = 40

_Value = TypeVar("_Value")


def extend(evidence: list[int], *seqs: int) -> list[int]:
    """The evidence with more steps, within its bound."""
    longer = evidence + [seq for seq in dict.fromkeys(seqs) if seq not in evidence[-2:]]
    return longer if len(longer) <= MAX_EVIDENCE else longer[:1] + longer[1 - MAX_EVIDENCE :]


def remember(table: dict[str, _Value], key: str, value: _Value, limit: int) -> None:
    """Store as the newest entry, and forget the oldest beyond `limit`."""
    table.pop(key, None)
    table[key] = value
    if len(table) > limit:
        del table[next(iter(table))]
