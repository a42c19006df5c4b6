"""The APIs whose conversations are read."""

CHAT, RESPONSES, MESSAGES, GENERATE = "chat", "responses", "messages", "generate"

_ENDINGS = {
    "/chat/completions": CHAT,
    "/responses": RESPONSES,
    "/messages": MESSAGES,
    ":generateContent": GENERATE,
    ":streamGenerateContent": GENERATE,
}


def api_at(path: str) -> str:
    """Empty for any other API."""
    path = path.partition("?")[0].rstrip("/")
    if "/threads/" in path:  # OpenAI's Assistants
        return ""
    return next((api for ending, api in _ENDINGS.items() if path.endswith(ending)), "")
