"""Pi's events, as Headway's extension passes them on: with the session, its folder and Pi's process added."""

from headway.core.calls import REPLY_LENGTH, ToolResult
from headway.hosts import moments
from headway.hosts.moments import Answer, Moment, Payload, table, text

AGENT = "pi"
PROJECT_FILE = ".pi/extensions/headway.ts"
# A tool of the extension's own, which pi_tools.py answers.
OWN_TOOL = "own tool"
EVENTS = {
    "session_start": moments.START,
    "input": moments.PROMPT,
    "message_end": moments.BETWEEN_BATCHES,
    "tool_call": moments.BEFORE_TOOL,
    "tool_result": moments.AFTER_TOOL,
    "agent_end": moments.TURN_END,
    "session_shutdown": moments.END,
    "supervisor_status": OWN_TOOL,
    "supervisor_log": OWN_TOOL,
    "supervisor_override": OWN_TOOL,
}


def read(payload: Payload) -> Moment | None:
    event, pid = text(payload, "type"), payload.get("pid")
    if (kind := EVENTS.get(event)) is None:
        return None
    moment = Moment(kind, event, text(payload, "session_id"), text(payload, "cwd"), pid=pid if type(pid) is int else 0)
    if kind == moments.PROMPT:
        prompt = None if payload.get("source") == "extension" else text(payload, "text")
        return moment._replace(prompt=prompt, reaches_model=True)
    if kind == moments.BETWEEN_BATCHES:
        return _with_reply(moment, table(payload, "message"))
    if kind in (moments.BEFORE_TOOL, moments.AFTER_TOOL):
        call = moments.read_call(text(payload, "toolName"), payload.get("input"))
        moment = moment._replace(call=call, call_id=text(payload, "toolCallId"))
    if kind == moments.AFTER_TOOL:
        # What a call made by a script returns goes to that script.
        return moments.with_result(moment, _result(payload))._replace(reaches_model="parentToolCallId" not in payload)
    return moment


def write(moment: Moment, answer: Answer) -> dict[str, object]:
    return {name: value for name, value in answer._asdict().items() if value}


def _with_reply(moment: Moment, message: Payload) -> Moment:
    """Pi hands over what it writes to its transcript, and does so even when it is told to keep none."""
    from headway.transcripts.pi import PiSession

    session = PiSession()
    session.add({"message": {**message, "role": "assistant"}})
    draft = next(iter(session.drafts), None)
    if draft is None or draft.usage is None:
        return moment
    written = "\n".join(draft.written())[-REPLY_LENGTH:]
    return moment._replace(reply=moments.Reply(draft.model or "", draft.usage, draft.cost, written))


def _result(payload: Payload) -> ToolResult | None:
    from headway.calls.fields import content_text
    from headway.transcripts.outputs import unwrap

    # The text that the model sees may be cut, and then names a temporary file that differs each time.
    whole = table(payload, "structuredContent")
    if "output" in whole and type(code := whole.get("exit_code")) is int:
        return ToolResult(text(whole, "output"), code, code != 0)
    return unwrap("pi", content_text(payload.get("content")), payload.get("isError") is True)
