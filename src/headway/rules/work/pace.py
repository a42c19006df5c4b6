"""Follows the rhythm of a run: its turns, its waits and the compactions of its prompt."""

from headway.core.events import BOOKKEEPING, CHILD, INPUT, MODEL, RUN, TESTS, TOOL, WAIT, Event
from headway.rules.memory import remember

# Seconds of quiet that show a wait. Before a call that may be anything, they could be the model's own time.
_BEFORE_A_CALL, _BEFORE_A_POLL, _WITH_NO_MODEL_CALL = 60, 20, 1
# A harness says "continue" at once. A prompt that takes this long to come is a person's, or a schedule's.
_TIME_TO_TYPE = 10
# A prompt that shrinks to this share, from at least this many tokens, has been compacted.
_COMPACTED, _FULL = 0.6, 16_000


class Pace:
    def __init__(self) -> None:
        self.turns = 0
        self.failures_in_a_row = 0
        self.turn = 0  # as the events name it
        self.last_type = ""  # of the last tool call or test report
        self.last_step_at = 0.0
        self.quiet_since = 0.0
        self.asked_model = False  # since then
        self.last_call = ""  # sleeps and bookkeeping aside
        self.last_note = ""  # the last tool call, if it was bookkeeping
        self.has_slept = False  # in the last call, bookkeeping aside
        self.tokens: dict[str, int] = {}  # model -> size of its last prompt

    def in_context(self, event: Event) -> Event:
        call = event.call
        if event.type != TOOL or not call.digest:
            return event
        is_again, self.last_note = call.digest == self.last_note, call.digest if call.kind == BOOKKEEPING else ""
        if is_again:
            return event._replace(call=call._replace(kind=RUN))  # a note that is only written again keeps no books
        if self.has_slept and call.digest == self.last_call and not event.change.made:
            # Look, sleep, look again: a poll, even if it fails until the job is done.
            return event._replace(call=call._replace(kind=WAIT))
        return event

    def observe(self, event: Event) -> bool:
        """Whether time was let pass."""
        call, waited = event.call, self._has_waited(event)
        is_call = event.type == TOOL and call.kind not in (WAIT, BOOKKEEPING)
        if (is_call or (event.type == TESTS and self.last_type != TOOL)) and not 0 < event.turn == self.turn:
            self.turns, self.turn = self.turns + 1, event.turn
        self.last_step_at = event.at
        if event.type == TOOL:
            self.failures_in_a_row = self.failures_in_a_row + 1 if event.result.failure else 0
        # A `cd` or a note between a wait and the next look does not part them.
        is_aside = call.kind == BOOKKEEPING and not event.change.made
        if event.type in (TOOL, TESTS) and not is_aside:
            self.last_type, self.has_slept = event.type, call.sleeps
            self.last_call = self.last_call if call.kind == WAIT or event.type == TESTS else call.digest
        if event.type in (TOOL, CHILD) or event.result.transient:
            if not (is_aside and waited):
                self.quiet_since, self.asked_model = event.at, False
        elif self.quiet_since:
            self.quiet_since += event.seconds  # time that the model took is not time spent waiting
            self.asked_model |= event.type == MODEL
        return waited

    def was_compacted(self, event: Event) -> bool:
        model = event.model
        if not model.input_tokens or model.amends:
            return False
        before = self.tokens.get(model.name, 0)
        remember(self.tokens, model.name, model.input_tokens, 8)
        return model.input_tokens < _COMPACTED * before and before >= _FULL

    def _has_waited(self, event: Event) -> bool:
        if event.type == INPUT:
            return 0 < self.last_step_at <= event.at - _TIME_TO_TYPE
        quiet = event.at - self.quiet_since if self.quiet_since else 0
        if event.call.kind == WAIT or event.result.transient:
            is_paid = self.asked_model or event.type == MODEL
            return event.call.sleeps or self.has_slept or quiet >= (_BEFORE_A_POLL if is_paid else _WITH_NO_MODEL_CALL)
        return event.type in (TOOL, CHILD) and quiet - event.seconds >= _BEFORE_A_CALL and not event.result.failure
