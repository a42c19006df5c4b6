"""Counts rounds of change-and-check that end where an earlier round did. A plateau is a dict of JSON values."""

from typing import Any, NamedTuple

from headway.core.events import Event
from headway.rules.memory import extend, remember
from headway.rules.work import Work

Plateau = dict[str, Any]

_OUTCOMES = 16
# A check that has not been made for this many calls has been left behind.
_FORGET_AFTER = 15


class Rounds(NamedTuple):
    fruitless: int  # since this outcome was first seen, the rounds that showed nothing new
    evidence: list[int]
    steady: bool  # no other outcome came between
    probing: bool  # the rest of the output kept changing, as it does when an agent adds debug prints


def find(plateaus: dict[str, Plateau], key: str, work: Work) -> Plateau:
    plateau = plateaus.get(key)
    if plateau is None or work.turns - plateau["turn"] > _FORGET_AFTER:
        plateau = {"changes": 0, "outcomes": {}, "results": {}}
    plateau["turn"] = work.turns
    remember(plateaus, key, plateau, 8)
    return plateau


def advance(plateau: Plateau, outcome: str, event: Event, work: Work) -> Rounds | None:
    """Note a failed check. Returns the rounds so far if it follows a change and its outcome is an old one."""
    outcomes, follows_change = plateau["outcomes"], work.changes > plateau["changes"]
    is_new_output = event.result not in plateau["results"]
    plateau["changes"] = work.changes
    remember(plateau["results"], event.result, 1, _OUTCOMES)
    if outcome not in outcomes:
        # To fail in a new way (a later assertion, the next test under -x) is how work moves forward. Only the first
        # check of all has nothing to be better than.
        fruitless = follows_change and not outcomes and not work.progressed
        evidence = extend([], work.last_change, event.seq) if fruitless else [event.seq]
        for other in outcomes.values():
            other["steady"] = False
        first = {"rounds": int(fruitless), "evidence": evidence, "steady": True, "new_outputs": 0}
        remember(outcomes, outcome, first, _OUTCOMES)
        return None
    if not follows_change:
        return None
    for key, each in outcomes.items():
        each["rounds"] += 1
        each["evidence"] = extend(each["evidence"], work.last_change, event.seq)
        each["steady"] &= key == outcome
        each["new_outputs"] += is_new_output
    this = outcomes[outcome]
    return Rounds(this["rounds"], this["evidence"], this["steady"], this["new_outputs"] > 0)
