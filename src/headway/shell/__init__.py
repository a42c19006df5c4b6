"""A bounded reader of shell commands. It runs nothing and never touches the disk."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headway.shell.commands import SimpleCommand, simple_commands

__all__ = ["SimpleCommand", "simple_commands"]


def __getattr__(name: str) -> object:
    """Loaded on first use: the guard needs only the parser, and a hook pays for every import."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from headway.shell import commands

    return getattr(commands, name)
