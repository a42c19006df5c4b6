"""Model calls go on with no tool call and no new input."""

from headway.core.events import BOOKKEEPING, INPUT, MODEL, TESTS, TOOL, Event
from headway.rules.memory import extend
from headway.rules.rule import Rule, Sighting
from headway.rules.work import Work

# A prompt that has grown by the last reply and no more than this holds nothing new beyond a "continue".
_FILLER_TOKENS = 32


class NoAction(Rule):
    name = "no_action"

    def __init__(self) -> None:
        self.replies: list[int] = []  # evidence
        self.count = 0
        self.proven = 0  # of those, the replies known to have had no new input
        self.turn = 0
        self.last_type = ""
        self.tokens = [0, 0]  # of the last model call

    def observe(self, event: Event, work: Work) -> Sighting | None:
        last_type, self.last_type = self.last_type, event.type
        # A person who reads a real answer and says "go on" has asked for something new.
        is_request = work.is_news or (work.waited and last_type == MODEL and self.tokens[1] > _FILLER_TOKENS)
        if (event.type in (TOOL, TESTS) and event.kind != BOOKKEEPING) or (event.type == INPUT and is_request):
            self._restart()
        elif event.type == INPUT and last_type != MODEL:
            # The same prompt again, and no reply before it: the reply was empty, or is not on record.
            return self._count(event, proven=True)._replace(nudge_patience=0.75)
        elif event.type == MODEL:
            return self._reply(event, work, prompted=last_type == INPUT)
        return None

    def _reply(self, event: Event, work: Work, prompted: bool) -> Sighting | None:
        (last_input, last_output), self.tokens = self.tokens, [event.input_tokens, event.output_tokens]
        if event.acted:
            self._restart()  # the tool may run where Headway does not see it, as in a provider's own tool runner
        if event.acted or event.failure or 0 < event.turn == self.turn:
            return None
        self.turn = event.turn
        proven = prompted or bool(event.prompt) or event.acted is not None
        if not proven and not event.input_tokens:
            return None
        if work.is_news or not (proven or 0 <= event.input_tokens - last_input <= last_output + _FILLER_TOKENS):
            self._restart()
        return self._count(event, proven)

    def _count(self, event: Event, proven: bool) -> Sighting:
        self.count, self.proven, self.replies = self.count + 1, self.proven + proven, extend(self.replies, event.seq)
        # Token counts alone cannot tell a stuck agent from a batch of like-sized jobs.
        certain = self.proven >= self.count - 1 and proven
        return Sighting(self.count, self.replies, {}, 1 if certain else 2, certain=certain)

    def _restart(self) -> None:
        self.count, self.proven, self.replies = 0, 0, []
