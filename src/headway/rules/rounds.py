"""Counts rounds of change-and-check that end where an earlier round did."""

from typing import TypedDict

from headway.core.events import Event
from headway.rules.memory import extend, remember
from headway.rules.work import Work

_CHECKS, _OUTCOMES = 8, 16
# A check that has not been made for this many calls has been left behind.
FORGET_AFTER = 15


class Rounds(TypedDict):
    """Those since one outcome was first seen."""

    fruitless: int  # the rounds that showed nothing new
    evidence: list[int]
    steady: bool  # no other outcome came between
    probing: bool  # the rest of the output kept changing, as it does when an agent adds debug prints


class Check(TypedDict):
    turn: int
    changes: int
    outcomes: dict[str, Rounds]
    results: dict[str, int]


def advance(checks: dict[str, Check], key: str, outcome: str, event: Event, work: Work) -> Rounds | None:
    """Note a failed check. Returns the rounds so far if it follows a change and its outcome is an old one."""
    check = checks.get(key)
    if check is None or work.turn - check["turn"] > FORGET_AFTER:
        check = Check(turn=0, changes=0, outcomes={}, results={})
    remember(checks, key, check, _CHECKS)
    outcomes, follows_change = check["outcomes"], work.changes > check["changes"]
    is_new_output = event.result.digest not in check["results"]
    check["turn"], check["changes"] = work.turn, work.changes
    remember(check["results"], event.result.digest, 1, _OUTCOMES)
    if outcome not in outcomes:
        # To fail in a new way (a later assertion, the next test under -x) is how work moves forward. Only the first
        # check of all has nothing to be better than.
        fruitless = follows_change and not outcomes and not (work.progressed or work.beside)
        evidence = extend([], work.last_change, event.seq) if fruitless else [event.seq]
        for other in outcomes.values():
            other["steady"] = False
        first = Rounds(fruitless=int(fruitless), evidence=evidence, steady=True, probing=False)
        remember(outcomes, outcome, first, _OUTCOMES)
        return None
    if not follows_change:
        return None
    for name, each in outcomes.items():
        each["fruitless"] += 1
        each["evidence"] = extend(each["evidence"], work.last_change, event.seq)
        each["steady"] &= name == outcome
        each["probing"] |= is_new_output
    return outcomes[outcome]
