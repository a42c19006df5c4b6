"""Gemini CLI's hooks. A sub-agent's look the same as its parent's, so the transcripts have to tell them apart."""

import json
import os
from itertools import islice

from headway.core.calls import ToolResult
from headway.hosts import moments
from headway.hosts.moments import Answer, Moment, Payload, table
from headway.hosts.tails import TAIL_BYTES, read_tail, records_with, stamp

AGENT = "gemini-cli"
PROJECT_FILE = ".gemini/settings.json"
EVENTS = {
    "SessionStart": moments.START,
    "BeforeAgent": moments.PROMPT,
    # The only event at which a sub-agent can be stopped.
    "BeforeModel": moments.BETWEEN_BATCHES,
    "BeforeTool": moments.BEFORE_TOOL,
    "AfterTool": moments.AFTER_TOOL,
    "AfterAgent": moments.TURN_END,
    "SessionEnd": moments.END,
}


def read(payload: Payload) -> Moment | None:
    moment = moments.read_moment(payload, EVENTS)
    if moment is None:
        return None
    subagents, response = _subagents(moment), table(payload, "tool_response")
    if moment.kind in (moments.TURN_END, moments.END) or table(response, "returnDisplay").get("isSubagentProgress"):
        moment = moment._replace(subagents=subagents)
    elif moment.kind not in (moments.START, moments.PROMPT):
        # The parent writes nothing while its sub-agents work.
        parent_wrote = stamp(moment.transcript)[0]
        for agent, path in subagents:
            if stamp(path)[0] >= parent_wrote and (_is_making(path, payload) if moment.call else _asks(path, payload)):
                moment = moment._replace(agent=agent, transcript=path)
                break
    if moment.kind == moments.AFTER_TOOL:
        return moments.with_result(moment, _result(response))
    return moment._replace(reaches_model=moment.kind == moments.PROMPT)


def write(moment: Moment, answer: Answer) -> dict[str, object]:
    output = {} if moment.kind in (moments.START, moments.END) else moments.stop_output(answer)
    if answer.refusal:
        output |= {"decision": "deny", "reason": answer.refusal}
    return output | moments.specific_output(moment, answer._replace(refusal=""))


def _result(response: Payload) -> ToolResult | None:
    from headway.calls.fields import content_text
    from headway.transcripts.outputs import unwrap

    return unwrap("gemini", content_text(response.get("llmContent")), bool(response.get("error")))


def _subagents(moment: Moment) -> tuple[tuple[str, str], ...]:
    if not (moment.transcript and moment.session):
        return ()
    folder = os.path.join(os.path.dirname(moment.transcript), os.path.basename(moment.session))
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return tuple((name.removesuffix(".jsonl"), os.path.join(folder, name)) for name in names if name.endswith(".jsonl"))


def _is_making(transcript: str, payload: Payload) -> bool:
    """Whether this call is among the latest that the transcript's agent asked for, and has not ended."""
    calls = next(records_with(read_tail(transcript), '"toolCalls"'), {}).get("toolCalls")
    wanted, given = payload.get("tool_name"), table(payload, "tool_input")
    return isinstance(calls, list) and any(
        isinstance(call, dict)
        and call.get("name") == wanted
        and "result" not in call
        # A hook is given a file's absolute path, where the model may have named a relative one.
        and all(str(given.get(name, value)).endswith(str(value)) for name, value in table(call, "args").items())
        for call in calls
    )


def _asks(transcript: str, payload: Payload) -> bool:
    """Whether this request begins with the task that the transcript's agent was given."""
    from headway.calls.fields import content_text

    try:
        with open(transcript, "rb") as file:
            opening = [json.loads(line) for line in islice(file.readlines(TAIL_BYTES), 2)]
        task = content_text(opening[1]["content"]).strip()
        return bool(task) and task in payload["llm_request"]["messages"][0]["content"]
    except (OSError, ValueError, LookupError, TypeError):
        return False
