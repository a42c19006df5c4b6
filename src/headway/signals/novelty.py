"""Measures how much of a step its run has not seen before.

Text is cut into pieces, and only their keyed 30-bit hashes are remembered. Those never leave the machine: unlike the
fingerprint of a whole text, they could be attacked by frequency. The event keeps only the shares.
"""

import re
from array import array
from collections.abc import Iterable
from itertools import repeat
from operator import and_
from typing import NamedTuple
from zlib import crc32

from headway.core.events import Novelty

# The memory is two generations of this many steps each. When one is full, the older one is forgotten.
GENERATION = 64
_MOST_PIECES = 1_500  # of one text; beyond that, those with the lowest hashes stand for all
_MOST_READ = 64_000  # characters, half from each end
_MASK = 2**30 - 1
_SEPARATORS = bytes.maketrans(b"\"',=()[]{}<>;|`*\\", b" " * 17)
# In a text that is at least half familiar, a new word that stands where new words stood before weighs this little.
_ALWAYS_CHANGING = 0.25
# Sorts of piece, which are hashed apart.
_PAIR, _WORD, _SUBJECT, _CHANGES_AFTER, _CHANGES_BEFORE = range(5)


class Text(NamedTuple):
    """What there is to measure of one step."""

    result: str | None  # None if it cannot be seen
    subject: str = ""  # what must be the same for this to be the same call or prompt
    wording: str = ""  # the call's free text


class Sketch(NamedTuple):
    subject: int
    wording: set[int]
    pairs: dict[int, int] | None  # each with its place in `words`
    words: list[int]
    size: int
    key: int


def sketch(text: Text, key: int) -> Sketch:
    """Needs no memory, so it can be done before the journal is locked."""
    subject = hash((key, _SUBJECT, crc32(text.subject.encode(errors="replace")))) & _MASK
    wording = set(_hashes(zip(repeat(key + _WORD), _words(text.wording)[:_MOST_PIECES])))
    if text.result is None:
        return Sketch(subject, wording, None, [], 0, key)
    words = [0, *_words(text.result)]
    pairs = dict(zip(_hashes(zip(repeat(key + _PAIR), words, words[1:])), range(len(words)), strict=False))
    if (size := len(pairs)) > _MOST_PIECES:
        pairs = {piece: pairs[piece] for piece in sorted(pairs)[:_MOST_PIECES]}
    return Sketch(subject, wording, pairs, words, size, key)


class Memory:
    """What one run has seen lately."""

    def __init__(self) -> None:
        self.steps = 0
        self.newer: set[int] = set()
        self.older: set[int] = set()

    def measure(self, step: Sketch) -> tuple[Novelty, bytes]:
        """Remember the step. Returns its novelty, and what `recall` needs to bring another memory up to date."""
        pieces = {step.subject, *step.wording, *(step.pairs or ())}
        unseen = pieces.difference(self.newer).difference(self.older)
        result = 100
        if step.pairs is not None:
            new = unseen.intersection(step.pairs)
            weight = float(len(new))
            if 2 * len(new) <= len(step.pairs):
                for piece in new:
                    before, after = step.words[step.pairs[piece] : step.pairs[piece] + 2]
                    marks = set(_hashes(((step.key + _CHANGES_AFTER, before), (step.key + _CHANGES_BEFORE, after))))
                    if not (marks.isdisjoint(self.newer) and marks.isdisjoint(self.older)):
                        weight -= 1 - _ALWAYS_CHANGING
                    pieces |= marks
            result = _percent(weight, len(step.pairs))
        call = _percent(len(unseen & step.wording), len(step.wording))
        self._turn_to(self.steps + 1)
        added = pieces.difference(self.newer)
        self.newer |= added
        return Novelty(call, step.subject in unseen, result, step.size), array("I", added).tobytes()

    def recall(self, step: int, added: bytes) -> None:
        self._turn_to(step)
        self.newer.update(array("I", added))

    def whole(self) -> list[tuple[int, bytes]]:
        """All that is remembered, as two calls of `recall`."""
        parts = ((self.steps - GENERATION, self.older), (self.steps, self.newer))
        return [(step, array("I", pieces).tobytes()) for step, pieces in parts if step >= 0]

    def _turn_to(self, step: int) -> None:
        if turns := step // GENERATION - self.steps // GENERATION:
            self.older, self.newer = self.newer if turns == 1 else set(), set()
        self.steps = step


def without_numbers(text: str) -> str:
    return re.sub(r"\d+", "#", text)


def _words(text: str) -> list[int]:
    if len(text) > _MOST_READ:
        text = f"{text[: _MOST_READ // 2]} {text[-_MOST_READ // 2 :]}"
    if not text.isascii():  # Chinese and Japanese put no spaces between words, so there a character stands for one
        text = re.sub(r"[\u3000-\u9fff]", r" \g<0> ", text)
    return list(map(crc32, text.encode(errors="replace").translate(_SEPARATORS).split()))


def _hashes(pieces: Iterable[tuple[int, ...]]) -> Iterable[int]:
    """Unlike that of a string, the hash of a tuple of numbers is the same in every process."""
    return map(and_, map(hash, pieces), repeat(_MASK))


def _percent(part: float, whole: int) -> int:
    """Rounded up, so that 0 means none at all."""
    return int(-(-100 * part // whole)) if whole else 0
