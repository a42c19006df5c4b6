"""Supervises Claude Code, Codex, Gemini CLI and Pi through their hooks.

Each host's module translates: `read` turns a payload into a `Moment`, and `write` turns an `Answer` into what that host
obeys. Everything between the two is shared.
"""

# The name on the command line, and the one that people know.
HOSTS = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI", "pi": "Pi"}
