"""One hook call, from its arguments and payload to the host's answer."""

import json
import os
import sys
from contextlib import redirect_stdout
from typing import Any, NamedTuple

from headway.core.errors import InputError
from headway.hosts import HOSTS, moments
from headway.hosts.handling import Handling
from headway.hosts.moments import Answer, Moment, Payload
from headway.hosts.session import Session, contained
from headway.hosts.tails import read_tail, stamp

MAX_PAYLOAD_BYTES = 64 * 1024 * 1024
_USAGE = f"usage: headway hook {'|'.join(HOSTS)} [--enforce] [--budget USD] [--project]"


class Options(NamedTuple):
    host: str
    settings: dict[str, Any]
    in_project: bool = False  # registered in the project's settings, not the user's


def serve(argv: list[str], is_last: bool = False) -> int:
    options = read_options(argv)
    with redirect_stdout(sys.stderr):  # a user's own rule may print, and the host must read only the answer
        moment, answer = respond(options, _read_payload(), is_last)
    if moment is None:
        return 0
    module = host_module(options.host)
    if output := module.write(moment, answer):
        print(json.dumps(output), flush=True)
    # What a halt needs on this host besides its answer.
    return int(module.after_halt(moment, answer.halt)) if answer.halt and hasattr(module, "after_halt") else 0


def read_options(argv: list[str]) -> Options:
    if not argv or argv[0] not in HOSTS:
        raise InputError(_USAGE)
    settings: dict[str, Any] = {}
    words = (part for word in argv[1:] for part in word.split("=", 1))
    for word in words:
        if word == "--enforce":
            settings["mode"] = "enforce"
        elif word == "--budget":
            settings["budget_usd"] = _dollars(next(words, ""))
        elif word != "--project":
            raise InputError(f"unknown option {word!r}; {_USAGE}")
    return Options(argv[0], settings, "--project" in argv)


def host_module(host: str) -> Any:
    __import__(f"headway.hosts.{host}")
    return sys.modules[f"headway.hosts.{host}"]


def respond(options: Options, payload: Payload, is_last: bool = False) -> tuple[Moment | None, Answer]:
    """`is_last` says that the process ends after this."""
    module = host_module(options.host)
    moment = module.read(payload)
    if moment is None:
        return None, Answer()
    session = Session(module.AGENT, moment, options.settings)
    try:
        if options.host == "pi" and moment.kind == module.OWN_TOOL:
            from headway.hosts import pi_tools

            return moment, Answer(context=pi_tools.answer(session, payload))
        if _is_left_to_project(options, session, moment, module.PROJECT_FILE):
            return moment, Answer()
        return moment, Handling(options.host, session, moment).answer()
    finally:
        # A session's end does close it, so that a journal at rest is one whole file.
        if is_last and moment.kind != moments.END:
            session.journal.leave()
        else:
            session.journal.close()


def _is_left_to_project(options: Options, session: Session, moment: Moment, project_file: str) -> bool:
    """With hooks in both the user's and the project's settings, each call would count twice.

    The user's hook steps back only once the project's has really fired, and until that one's file changes.
    """
    path = os.path.join(session.project, project_file)
    registration = list(stamp(path))
    has_fired = session.note(session.id, "project hook").get("registration") == registration
    # The host may not load the project's hooks each time that it takes the session up.
    is_start = moment.kind == moments.START and not moment.agent
    if (not has_fired and b"--project" in read_tail(path)) if options.in_project else (has_fired and is_start):
        with contained(), session.changing(session.id, "project hook") as note:
            note["registration"] = registration if options.in_project else None
    return has_fired and not options.in_project and not is_start


def _dollars(word: str) -> float:
    from headway.core.money import MICRO, micro_dollars

    try:
        return micro_dollars(float(word), "--budget") / MICRO
    except ValueError:
        raise InputError(f"--budget must be a number of dollars, not {word!r}") from None


def _read_payload() -> Payload:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("a hook reads its host's JSON on standard input; `headway install HOST` sets that up")
    data = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
    if len(data) > MAX_PAYLOAD_BYTES:
        raise InputError(f"the payload is larger than {MAX_PAYLOAD_BYTES:,} bytes")
    try:
        payload = json.loads(data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"the payload is not JSON ({error})") from None
    if not isinstance(payload, dict):
        raise InputError("the payload is not a JSON object")
    return payload
