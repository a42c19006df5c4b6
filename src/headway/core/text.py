"""Makes an agent's text safe to keep and to show: short, on one line, without secrets or control codes."""

import re
from functools import lru_cache
from itertools import repeat
from operator import contains

PREVIEW_LENGTH = 160
# Secrets are looked for in this much more than is kept, so that the cut never hides one from its pattern.
_MARGIN = 1_000
_MASK = "[redacted]"

_VALUE = r"""(?:"[^"]*"?|'[^']*'?|[^\s"'&;,]+)"""
_SECRET_NAME = r"(?:passw(?:or)?d|passphrase|pwd|pass(?![a-z])|secret|token(?!s|iz)|[a-z_-]key(?![a-z])|credentials?)"

# Each pattern runs only when one of its lower-case hints is in the text. Group 1 is kept.
_SECRETS = (
    (("private key",), r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----).*"),
    (("://",), r"(://[^\s/:@]*:)[^\s/]+(?=@)"),
    (("bearer", "authorization"), r"""(?i)(\bbearer\s+|authorization["']?\s*[:=]\s*["']?(?:\w+\s+)?)[^\s"']{4,}"""),
    (("cookie",), r"""(?i)(\bcookie:\s*)[^"'\n]+"""),
    (
        ("pass", "pwd", "secret", "token", "key", "credential"),
        rf"""(?i)({_SECRET_NAME}(?:[_-]\w{{1,24}})?\\?["']?\s{{0,3}}(?:=(?!=)|:(?!:))\s{{0,3}}\\?"""
        rf"""|--[\w-]{{0,24}}?{_SECRET_NAME}\s+(?!-)|(?:secret_access_key|_authtoken)\s+|[?&]key=){_VALUE}""",
    ),
    (("sig=", "signature="), r"(?i)([?&][\w-]{0,12}sig(?:nature)?=)[^\s&\"']+"),
    (("curl",), r"""(\s(?:-u|--user)[\s=]*["']?[^\s:"']*:)[^\s"']+"""),
    (("mysql", "mariadb"), rf"(\s-p){_VALUE}"),
    (("sshpass", " login"), rf"((?:sshpass|\slogin)\s(?:.{{0,80}}?\s)?-p\s*){_VALUE}"),
    (("redis-cli",), rf"(\s-a\s+){_VALUE}"),
    (("hw_",), r"()\bhw_[\w-]{40,}"),  # a key to a Headway service
    (("hooks.slack",), r"(hooks\.slack[\w.-]*/)\S+"),
    (
        ("sk-", "k_live", "k_test", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xox", "hf_", "npm_"),
        r"()\b(?:sk-|[sr]k_(?:live|test)_|gh[posu]_|github_pat_|glpat-|xox[a-z]-|(?:hf|npm)_(?=[^\W_]{20}))[\w-]{12,}",
    ),
    (
        ("akia", "asia", "aiza", "ya29.", "eyj", "pypi-"),
        r"()\b(?:A[KS]IA[A-Z0-9]{16}|AIza[\w-]{20,}|ya29\.[\w.-]{20,}|eyJ[\w-]{8,}\.[\w.-]{8,}|pypi-[\w-]{40,})",
    ),
)
_HINTS = [hint for hints, _ in _SECRETS for hint in hints]


@lru_cache(maxsize=16)  # a tool's name and a run's id come again on every call
def redact(text: str) -> str:
    """Mask the secrets that have a known shape or stand after a telling name."""
    lowered = text.lower()
    if not any(map(contains, repeat(lowered), _HINTS)):
        return text
    for hints, pattern in _SECRETS:
        for hint in hints:
            if hint in lowered:
                text = re.sub(pattern, rf"\1{_MASK}", text)
                break
    return text


def printable(text: str) -> str:
    """One line that cannot steer a terminal: white space is folded, and control codes are spelled out."""
    text = " ".join(text.split())
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def preview(text: str, length: int = PREVIEW_LENGTH) -> str:
    return shorten(printable(redact(text.lstrip()[: length + _MARGIN])), length)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
