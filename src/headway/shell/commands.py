"""The commands that a text would run, as a flat list and with nothing expanded."""

from typing import NamedTuple

from headway.shell.parser import parse
from headway.shell.scanner import MAX_DEPTH
from headway.shell.syntax import Command, Compound, Part, Script
from headway.shell.wrappers import shell_source, unwrap

_NOT_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/")
# `eval eval eval ...` has the whole text read again at each level, so such levels count for more.
_SHELL_DEPTH = 6


class SimpleCommand(NamedTuple):
    # Never empty: a redirection with no command is given `:`. Quotes are removed, variables left as written.
    argv: tuple[str, ...]
    # The files that its redirections write, and those of the groups and loops around it.
    writes: tuple[str, ...] = ()
    # The text of its heredoc or here-string.
    stdin: str | None = None
    # Whether it reads the pipe from the command before it.
    piped: bool = False


def simple_commands(text: str) -> list[SimpleCommand]:
    """Every command that would run, in order, with wrappers peeled off. A best effort on text that does not parse.

    A substitution comes before the command that holds it, and a function's body where it is defined.
    """
    found: list[SimpleCommand] = []
    _list_script(parse(text).script, found, (), False, 0)
    return found


def _list_script(script: Script, found: list[SimpleCommand], writes: tuple[str, ...], piped: bool, depth: int) -> None:
    for pipeline in script:
        for index, stage in enumerate(pipeline.stages):
            _list_stage(stage, found, writes, piped or index > 0, depth + 1)
        piped = False


def _list_stage(
    stage: Command | Compound, found: list[SimpleCommand], writes: tuple[str, ...], piped: bool, depth: int
) -> None:
    for word in (*stage.assignments, *stage.words) if isinstance(stage, Command) else stage.words:
        if word.parts:
            _list_substitutions(word.parts, found, depth)
    stdin = None
    for redirect in stage.redirects:
        _list_substitutions(redirect.target.parts, found, depth)
        if redirect.is_text:
            stdin = redirect.target.text
        elif redirect.writes_file and not redirect.target.text.startswith((*_NOT_FILES, ">(")):
            writes = (*writes, redirect.target.text)
    if isinstance(stage, Compound):
        _list_script(stage.body, found, writes, piped, depth)
    elif stage.words:
        argv = tuple([word.text for word in stage.words])
        for _ in range(MAX_DEPTH):
            if not (wrapped := unwrap(argv)):
                break
            argv = wrapped.argv
        if depth < MAX_DEPTH and (source := shell_source(argv, stdin)):
            depth += _SHELL_DEPTH
            _list_script(parse(source[0], depth).script, found, writes, piped, depth)
        else:
            found.append(SimpleCommand(argv, writes, stdin, piped))
    elif writes and stage.redirects:
        found.append(SimpleCommand((":",), writes, stdin, piped))


def _list_substitutions(parts: tuple[Part, ...], found: list[SimpleCommand], depth: int) -> None:
    for part in parts:
        if part.script:
            _list_script(part.script, found, (), False, depth)
        elif part.inner:
            _list_substitutions(part.inner, found, depth + 1)
