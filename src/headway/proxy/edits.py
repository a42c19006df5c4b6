"""The two changes that the proxy makes to a request. Each returns a new body, or None when it cannot be made."""

from headway.calls.fields import text
from headway.conversations.apis import CHAT, GENERATE, RESPONSES
from headway.conversations.messages import Json, function_response, one_or_many
from headway.spend.fields import mappings


def asking_for_usage(body: Json) -> Json | None:
    """A Chat Completions stream gives no usage unless it is asked to."""
    options = body.get("stream_options") or {}
    if body.get("stream") is not True or not isinstance(options, dict) or options.get("include_usage"):
        return None
    return {**body, "stream_options": {**options, "include_usage": True}}


def with_nudge(api: str, body: Json, nudge: str) -> Json | None:
    """Adds the user's words at the end, after any tool results, and keeps the roles in an order that servers accept."""
    if api == RESPONSES:
        given = body.get("input")
        items = [{"role": "user", "content": given}] if isinstance(given, str) else mappings(given)
        return {**body, "input": [*items, {"role": "user", "content": nudge}]}
    key = "contents" if api == GENERATE else "messages"
    messages = one_or_many(body.get(key))
    # A last message of the model's own is the start of its reply, and has to stay last.
    told = [at for at, message in enumerate(messages) if message.get("role") not in ("assistant", "model", "system")]
    if not told:
        return None
    at = told[-1]
    if api == GENERATE:
        messages[at : at + 1] = _gemini_contents(messages[at], nudge)
    # Mistral's models take no user message straight after a tool's.
    elif api == CHAT and messages[at].get("role") != "user" and "stral" not in text(body.get("model")).lower():
        messages.insert(at + 1, {"role": "user", "content": nudge})
    else:
        messages[at] = _extended(messages[at], nudge)
    return {**body, key: messages}


def _extended(message: Json, nudge: str) -> Json:
    content = message.get("content")
    if isinstance(content, list):
        return {**message, "content": [*content, {"type": "text", "text": nudge}]}
    return {**message, "content": f"{text(content)}\n\n{nudge}"}


def _gemini_contents(content: Json, nudge: str) -> list[Json]:
    parts = one_or_many(content.get("parts"))
    # The answer to a turn of calls holds their responses and nothing else.
    if any(map(function_response, parts)):
        return [content, {"role": "user", "parts": [{"text": nudge}]}]
    return [{**content, "parts": [*parts, {"text": nudge}]}]
