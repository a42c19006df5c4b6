"""Tells a reply that is a further piece of writing from one that only says again what was said."""

import re
from collections.abc import Iterable
from itertools import pairwise

# Anything shorter may be no more than a promise to do the work.
_LEAST_LENGTH = 200
_MOST_READ = 2_000
# New prose shares few pairs of words with what came before it, and a rewording shares many.
_NEW_SHARE = 0.6
# A runaway is this many characters and repeats at the least. After it, a host may note that it cut the reply.
_RUNAWAY_LENGTH, _FEWEST_REPEATS, _CUT_NOTE = 3_000, 6, 80
_PROBE = 1_000


def is_new_writing(reply: str, earlier: Iterable[str]) -> bool:
    if len(reply) < _LEAST_LENGTH:
        return False
    pairs = _pairs(reply)
    return len(pairs.difference(*map(_pairs, earlier))) > _NEW_SHARE * len(pairs)


def _pairs(reply: str) -> set[tuple[str, str]]:
    # Chinese and Japanese put no spaces between words, so there a character stands for one.
    return set(pairwise(re.findall(r"[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+", reply[:_MOST_READ].lower())))


def repeats_at_the_end(reply: str) -> int:
    """How many times over the reply ends in one passage, if that goes on as only a runaway does; otherwise 0."""
    if len(reply) < _RUNAWAY_LENGTH:
        return 0
    # A table that is closed at its end was finished, however alike its rows are.
    reply = reply if re.search(r"(?:[]}]\s*[]}]|```|\"})\s*\Z", reply[-_CUT_NOTE:]) else reply[:-_CUT_NOTE]
    probe = len(reply) - _PROBE
    period = probe - (earlier := reply.rfind(reply[probe:], 0, len(reply) - 1))
    length = max(_RUNAWAY_LENGTH - _CUT_NOTE, _FEWEST_REPEATS * period)
    if earlier < 0 or length > len(reply) or reply[-length:-period] != reply[period - length :]:
        return 0
    return reply.count(reply[-period:])
