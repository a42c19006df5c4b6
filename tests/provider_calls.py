"""One small call to each API, for tests of the wrapped clients."""

from operator import attrgetter

HELLO = [{"role": "user", "content": "Hello"}]
# The client, the method and its arguments.
CALLS = {
    "openai": ("openai", "chat.completions.create", {"model": "gpt-5.4", "messages": HELLO}),
    "responses": ("openai", "responses.create", {"model": "gpt-5.4", "input": "Hello"}),
    "anthropic": ("anthropic", "messages.create", {"model": "claude-opus-5", "messages": HELLO, "max_tokens": 500}),
    "gemini": ("gemini", "models.generate_content", {"model": "gemini-3.5-flash", "contents": "Hello"}),
    "interactions": ("gemini", "interactions.create", {"model": "gemini-3.5-flash", "input": "Hello"}),
}


def ask(api, client, stream=False, **changes):
    _, method, arguments = CALLS[api]
    if stream and api == "gemini":
        method += "_stream"
    elif stream:
        changes["stream"] = True
    return attrgetter(method)(client)(**{**arguments, **changes})


def reservations(client):
    with client._journal.reading() as db:
        return [amount for [amount] in db.execute("SELECT amount FROM reservations")]
