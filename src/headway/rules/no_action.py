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
        self.count = 0
        self.evidence: list[int] = []
        self.certain = True
        self.turn = 0
        self.prompted = False  # the last event was input, so the prompt is known
        self.tokens = [0, 0]  # of the last model call

    def observe(self, event: Event, work: Work) -> Sighting | None:
        prompted, self.prompted = self.prompted, event.type == INPUT
        if event.type == MODEL:
            return self._reply(event, work, prompted)
        if (event.type in (TOOL, TESTS) and event.kind != BOOKKEEPING) or (event.type == INPUT and work.is_news):
            self._restart()
        return None

    def _reply(self, event: Event, work: Work, prompted: bool) -> Sighting | None:
        (last_input, last_output), self.tokens = self.tokens, [event.input_tokens, event.output_tokens]
        if event.acted or event.failure or 0 < event.turn == self.turn:
            return None
        self.turn = event.turn
        knows_input = prompted or bool(event.prompt) or event.acted is not None
        if work.is_news or not (knows_input or 0 <= event.input_tokens - last_input <= last_output + _FILLER_TOKENS):
            self._restart()
        self.count += 1
        self.evidence = extend(self.evidence, event.seq)
        # Token counts alone cannot tell a stuck agent from a batch of like-sized jobs.
        self.certain &= knows_input
        return Sighting(self.count, self.evidence, {}, 1 if self.certain else 2, certain=self.certain)

    def _restart(self) -> None:
        self.count, self.evidence, self.certain = 0, [], True
