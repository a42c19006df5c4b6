"""Reading in circles: the agent keeps looking at what it has already seen, and changes nothing."""

from headway.core.events import INPUT, READ, RUN, TOOL, Event
from headway.rules.memory import extend, remember
from headway.rules.rule import Rule, Sighting
from headway.rules.work import Work

_FILES = 32
_SPANS = 32
# A read is stale when this much of it has been read before.
_STALE_SHARE = 0.9
# A stale read earns two credits, up to this many, and any other call spends one. With none left, the stretch ends.
_SLACK = 3


class Rereading(Rule):
    name = "rereading"

    def __init__(self) -> None:
        self.spans: dict[str, list[list[int]]] = {}  # file -> lines read since the last change
        self.results: dict[str, str] = {}  # call -> result, since the last change
        self.stale = 0
        self.exact = 0
        self.places: dict[str, int] = {}  # what the stale reads were of
        self.has_reread_file = False  # since a look last showed something new
        self.tokens = 0  # in the last prompt
        self.credit = 0
        self.turn = -1
        self.evidence: list[int] = []

    def observe(self, event: Event, work: Work) -> Sighting | None:
        is_new_input = event.type == INPUT and work.is_news
        if work.changed or work.waited or work.moved or self._was_compacted(event) or is_new_input:
            self.spans, self.results, self.credit = {}, {}, 0
        if event.navigates and work.is_news:
            self.credit = 0  # a new page is other work
        if event.type != TOOL or event.transient or event.navigates:
            return None
        is_exact = self.results.get(event.call) == event.result
        # The same look shows something new, as a screen does after a scroll, which itself always answers alike.
        has_moved_on = event.call in self.results and not event.target
        is_stale = event.kind == READ and self._is_stale(event)
        if self.turn == work.turns:
            return None
        self.turn = work.turns
        if not is_stale:
            if has_moved_on and self.has_reread_file:  # a new screen is no reason to read a file again
                has_moved_on = self.has_reread_file = False
            # To look up the same template or list before each item of a batch is no circle.
            is_other_work = (event.kind == RUN or has_moved_on) and work.is_news and not (event.failure or event.doubt)
            self.credit = 0 if is_other_work else max(self.credit - 1, 0)
            return None
        if not self.credit:
            self.stale, self.exact, self.evidence, self.places = 0, 0, [], {}
        self.exact += is_exact
        self.has_reread_file |= bool(event.target)
        self.stale, self.credit = self.stale + 1, min(self.credit + 2, _SLACK)
        self.evidence = extend(self.evidence, event.seq)
        remember(self.places, event.call if is_exact else event.target, 1, 4 * _FILES)
        if 2 * self.stale < 3 * len(self.places):
            return None  # one more pass over many things, as after a compaction, is not yet a circle
        # To look again at part of a file is more often useful than to repeat the very same read.
        patience = 1 if 4 * self.exact >= 3 * self.stale else 1.5
        return Sighting(self.stale, self.evidence, {}, patience, patience)

    def _was_compacted(self, event: Event) -> bool:
        """What has left the prompt has to be read again."""
        before, self.tokens = self.tokens, event.input_tokens or self.tokens
        return 2 * self.tokens < before

    def _is_stale(self, event: Event) -> bool:
        if not event.call or not event.result:
            return False
        earlier = self.results.get(event.call)
        remember(self.results, event.call, event.result, 4 * _FILES)
        if earlier is not None:
            if earlier != event.result:
                self.spans.pop(event.target, None)  # someone else is writing to the file
            return earlier == event.result
        if len(event.span) != 2:
            return False
        first, last = event.span
        spans = self.spans.get(event.target, [])
        known = sum(max(min(last, end) - max(first, start) + 1, 0) for start, end in spans)
        remember(self.spans, event.target, _joined([*spans, [first, last]])[-_SPANS:], _FILES)
        return known >= _STALE_SHARE * (last - first + 1)


def _joined(spans: list[list[int]]) -> list[list[int]]:
    joined: list[list[int]] = []
    for first, last in sorted(spans):
        if joined and first <= joined[-1][1] + 1:
            joined[-1][1] = max(joined[-1][1], last)
        else:
            joined.append([first, last])
    return joined
