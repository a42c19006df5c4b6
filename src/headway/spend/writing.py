"""Collects what a model wrote from its reply or its stream: its text, its reasoning and its calls' arguments."""

import json
from collections.abc import Iterator, Mapping

from headway.core.calls import REPLY_LENGTH
from headway.spend.fields import count, mapping

# The fields of a message, a delta or a part that hold what the model wrote, and those that lead to them.
_TEXTS = ("text", "content", "thinking", "reasoning", "reasoning_content", "summary", "refusal", "partial_json")
_ARGUMENTS = ("arguments", "args", "input")
HOLDERS = ("delta", "message", "parts", "tool_calls", "function", "functionCall", "output", "outputs", "steps")
_FOLLOWED = frozenset((*_TEXTS, *_ARGUMENTS, *HOLDERS, "function_call", "custom"))
# A response repeats these from its request.
_SETTINGS = ("input", "reasoning")
_INDEXES = ("index", "output_index", "content_index", "summary_index")

_Place = tuple[object, ...]


class Writing:
    """The pieces of one text or one call are put together, and each of those stands on lines of its own."""

    def __init__(self) -> None:
        self.characters = 0
        self._pieces: dict[_Place, list[str]] = {}
        self._held = 0

    def add(self, holder: Mapping[str, object], is_kept: bool = True) -> None:
        for place, piece in _pieces(holder, (), 0):
            self.characters += len(piece)
            if is_kept:
                self._pieces.setdefault(place, []).append(piece)
                self._held += len(piece)
                if self._held > 2 * REPLY_LENGTH:
                    self._pieces, self._held = {place: [self.text()]}, REPLY_LENGTH

    def text(self) -> str:
        # A copy, since the run may end while another thread reads its stream.
        return "\n".join(map("".join, self._pieces.copy().values()))[-REPLY_LENGTH:]


def _pieces(value: object, place: _Place, depth: int) -> Iterator[tuple[_Place, str]]:
    if isinstance(value, str):
        yield from [(place, value)] if value else ()
    elif isinstance(value, list) and depth <= 8:
        for position, item in enumerate(value):
            yield from _pieces(item, (*place, None if "index" in mapping(item) else position), depth + 1)
    # What the provider's own tools found stands among the model's words.
    elif isinstance(value, dict) and depth <= 8 and not str(value.get("type")).endswith("result"):
        place = (*place, "thought" in value, *(count(value[name]) for name in _INDEXES if name in value))
        for key, item in value.items():
            if not depth and key in _SETTINGS:
                continue
            if key in _ARGUMENTS and isinstance(item, dict):
                # These come whole, so they continue nothing.
                yield from [((object(),), json.dumps(item, ensure_ascii=False))] if item else ()
            # Some servers send the reasoning under both names.
            elif key in _FOLLOWED and not (key == "reasoning" and item == value.get("reasoning_content")):
                yield from _pieces(item, (*place, key), depth + 1)
