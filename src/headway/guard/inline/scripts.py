"""Reads inline JavaScript, Ruby and Perl. Tokens are enough to tell a call from a string that mentions one."""

import os
import re
from collections.abc import Mapping

from headway.guard.model import UNKNOWN

# A string runs to the end if it is never closed, so that no text is read twice.
_TOKEN = r"""(?s)(["'`])(?:\\.|(?!\1).)*+\1?|//[^\n]*|[\w$]+|\S"""
_MAX_TOKENS_IN_A_CALL = 60
_MAX_VALUE = 10_000
# Functions, with any `Sync` left off, under the shell command that does the same.
_FUNCTIONS = {
    "rm -r --": "rm rmdir rimraf remove emptyDir rm_rf rm_r remove_dir remove_entry rmtree remove_tree",
    "rm --": "unlink",
    "tee --": "writeFile appendFile createWriteStream truncate writeTextFile outputFile",
    "cat --": "readFile readTextFile",
    "mv --": "rename",
    "cp --": "copyFile cp",
    "sh -c": "exec system",
    "env": "spawn execFile",
    "cd": "chdir",
}
_PROGRAMS = {name: tuple(program.split()) for program, names in _FUNCTIONS.items() for name in names.split()}


def commands_in_script(code: str, variables: Mapping[str, str]) -> list[tuple[str, ...]]:
    tokens = [found[0] for found in re.finditer(_TOKEN, code)]
    values: dict[str, str] = {}
    commands = []
    for at, token in enumerate(tokens):
        program = _PROGRAMS.get(token.removesuffix("Sync"))
        following = tokens[at + 1] if at + 1 < len(tokens) else ""
        if following == "=":
            values[token] = _value(_arguments(tokens, at + 2)[0], values, variables)
        elif token == "exec" and tokens[at - 1] == "." and "child_process" not in code:
            continue  # a regular expression's or a database's
        elif program and (following == "(" or _is_string(following)):
            arguments = _arguments(tokens, at + 1 + (following == "("))
            if program == ("env",):
                words = [word[1:-1] for argument in arguments[:2] for word in argument if _is_string(word)]
            else:
                count = 2 if program[0] in ("mv", "cp") else 1
                words = [_value(argument, values, variables) for argument in arguments[:count]]
            commands.append((*program, *words))
    return commands


def _is_string(token: str) -> bool:
    return token.startswith(('"', "'", "`"))


def _arguments(tokens: list[str], start: int) -> list[list[str]]:
    arguments: list[list[str]] = [[]]
    level = 0
    for token in tokens[start : start + _MAX_TOKENS_IN_A_CALL]:
        level += (token in "([{") - (token in ")]}")
        if level < 0 or (not level and token in (";", "const", "let", "var")):
            break
        if token == "," and not level:
            arguments.append([])
        else:
            arguments[-1].append(token)
    return arguments


def _value(tokens: list[str], values: Mapping[str, str], variables: Mapping[str, str]) -> str:
    """Strings, known names and the home folder, joined by `+` or by `path.join`."""
    text = ""
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if _is_string(token):
            is_module = after == ")" and token[1:-1].removeprefix("node:") in ("os", "path")
            text += "" if is_module else re.sub(r"[$#]\{[^{}]*\}", UNKNOWN, token[1:-1])
        elif token in ("homedir", "home", "HOME"):
            text += values.get(token, variables["HOME"])
        elif token in ("cwd", "pwd", "__dirname"):
            text += values.get(token, variables["PWD"])
        elif token == "tmpdir":
            text += "/tmp"
        elif token == ",":
            text += os.sep
        elif token[0].isalpha() and after not in (".", "(", "[", "{"):
            text += UNKNOWN if before == "." else values.get(token, UNKNOWN)
        elif after == "(" and token.isidentifier() and token not in ("require", "join", "resolve"):
            return UNKNOWN
    return text[:_MAX_VALUE] or UNKNOWN
