"""Events: what is left of a call once its text has become fingerprints. Rules read nothing else.

Events are stored as JSON under these field names. Add fields with defaults; never rename or reuse one.
"""

from collections.abc import Mapping
from itertools import compress
from operator import ne
from typing import Any, NamedTuple

# Raise this when the same call or result would get another fingerprint than before.
SIGNALS_VERSION = 1

# Marks a stop that is known by line numbers, which an edit of the tests can move.
BY_LINE = "#"

# Event types that are steps of the agent's work.
TOOL, TESTS, MODEL, INPUT = "tool", "tests", "model", "input"
STEP_TYPES = (TOOL, TESTS, MODEL, INPUT)
# Event types that mark a change of the run's state.
START, PAUSE, RESUME, STOP, END = "start", "pause", "resume", "stop", "end"

# Kinds of tool call.
READ, EDIT, RUN, WAIT, BOOKKEEPING = "read", "edit", "run", "wait", "bookkeeping"

# An event names at most this many tests in each list; counts and the digest cover all of them.
MAX_TEST_IDS = 200


class Tests(NamedTuple):
    """The result of one test run."""

    failed: int = 0  # load and compile errors included
    passed: int = 0
    skipped: int = 0
    failing: tuple[str, ...] = ()
    # Of the tests that failed earlier in the run: those seen passing now, and those skipped or gone.
    fixed: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    partial: bool = False  # stopped early, cut short or failed to load
    digest: str = ""  # fingerprint of the whole failing set
    scope: str = ""  # fingerprint of what was asked for: counts compare only within one scope


class Event(NamedTuple):
    type: str
    seq: int = 0  # place in the journal; with the journal's id, the event's identity
    step: int = 0  # the number that people see
    at: float = 0.0  # when it ended, in seconds since the epoch; 0 when a record does not say
    seconds: float = 0.0
    turn: int = 0  # calls that were made side by side share a turn; 0 is a turn of its own
    key: str = ""  # id of the fingerprint key
    version: int = 0  # of the signals
    gap: bool = False  # events were lost just before this one

    # Tool calls. An empty fingerprint means "not known", and equals nothing.
    tool: str = ""
    kind: str = ""
    call: str = ""  # the tool and its arguments, taken literally
    result: str = ""  # the output or reply, blind to times and process ids
    failure: str = ""  # what went wrong; empty on success
    masked: bool = False  # the tool reported success, and the failure was read from the output
    doubt: str = ""  # the words of a call that ended well but spoke of failure
    transient: bool = False  # the failure is the network's or a rate limit's
    denied: bool = False  # Headway refused the call
    line: int = 0  # of a compiler's first error
    code: str = ""  # that error's column, and the source that it quotes
    rigid: bool = False  # that line is an assertion or a stub, which edits move but do not rewrite
    stops: tuple[str, ...] = ()  # "test:statement" for failing tests whose trace shows where they stopped
    navigates: bool = False  # it took a step from wherever the agent was, as a scroll does
    changes: bool = False  # it altered code, data or the environment
    edits_tests: bool = False  # what it altered is a file of tests
    undoes: bool = False  # it reverted an earlier change
    target: str = ""  # the file or package that it read or changed
    span: tuple[int, ...] = ()  # first and last line read, or of a file that was written whole
    shift: tuple[int, ...] = ()  # the most lines, up and down, by which an edit can have moved an error
    before: str = ""  # the text that an edit replaced
    after: str = ""  # the text that it put there
    rev: str = ""  # the caller's own name for the state of the code
    tests: Tests | None = None

    # Model calls and input.
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: int | None = None  # micro-dollars; None when unpriced
    estimated: bool = False  # the provider's own count never arrived
    amends: bool = False  # not a call, but tokens that an earlier call was later seen to have used
    prompt: str = ""  # the newest thing that the model was told
    acted: bool | None = None  # whether the reply asked for a tool

    # Changes of state.
    actor: str = ""
    failed_runs: int = 0  # at START: how many runs of the task in a row ended with `failure`

    # Short, redacted text for local reports. No rule reads these.
    preview: str = ""
    error: str = ""
    by: str = ""  # who asked for a change of state, when that came through a service

    @property
    def failed(self) -> bool:
        """Whether the call failed in a way that can count toward a loop."""
        return bool(self.failure) and not self.transient


_DEFAULTS = {Event: Event(""), Tests: Tests()}


def to_record(event: Event) -> dict[str, Any]:
    """The event as JSON values, without the fields that have their default."""
    record = _set_fields(event)
    if event.tests is not None:
        record["tests"] = _set_fields(event.tests)
    return record


def from_record(record: Mapping[str, Any]) -> Event:
    """The inverse of `to_record`. Fields that a newer release added are left out."""
    fields = _known_fields(record, Event._fields)
    if "tests" in fields:
        fields["tests"] = Tests(**_known_fields(fields["tests"], Tests._fields))
    return Event(**fields)


def _set_fields(value: Event | Tests) -> dict[str, Any]:
    is_set = map(ne, value, _DEFAULTS[type(value)])
    return dict(compress(zip(value._fields, value, strict=True), is_set))


def _known_fields(record: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: tuple(item) if isinstance(item, list) else item for name, item in record.items() if name in names}
