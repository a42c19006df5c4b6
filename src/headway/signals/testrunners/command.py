"""What a command line says about the test run that it starts."""

import re

_MAX_COMMAND = 100_000
_TOKEN = r"""\d?[<>]+&?|(?:[^\s;&|()<>'"\\]|\\.|'[^']*'|"[^"]*")++|[;&|()\n]"""
_HEREDOC = r"""<<-?[ \t]*['"]?(\w+)['"]?([^\n]*)(?s:.*?)(?:^[ \t]*\1$|\Z)"""
# Programs that pass the rest of their arguments on to a runner that the command does not name.
_WRAPPERS = frozenset({"npm", "pnpm", "yarn", "bun", "tox", "nox", "hatch"})
_VIEWERS = frozenset({"cat", "head", "tail", "sed", "grep", "egrep", "rg", "nl", "less", "more", "bat", "awk"})
_NEUTRAL = frozenset({"cd", "echo", "ls", "pwd", "wc", "sort", "find"})
_SOURCE = r"\.(?:md|rst|adoc|html|py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|sh|ya?ml|patch|diff|snap)$"


class Command:
    def __init__(self, text: str) -> None:
        self._steps = _split(text[:_MAX_COMMAND])
        self._programs = [[_program(word) for word in words] for words in self._steps]

    def names(self, *programs: str) -> bool:
        return any(name in programs for names in self._programs for name in names)

    def words(self) -> list[str]:
        """For a runner that is built into the project's own program, and so has no name to look for."""
        return [word for words in self._steps for word in words]

    def arguments(self, *programs: str) -> list[str]:
        """The words given to a runner, so that `set -x` or `tail -f` is never taken for one of its options."""
        found: list[str] = []
        for wanted in (programs, _WRAPPERS):
            for words, names in zip(self._steps, self._programs, strict=True):
                start = next((i for i, name in enumerate(names) if name in wanted), len(words))
                found += words[start + 1 :]
            if self.names(*wanted):
                break
        return found

    def may_have_cut(self, output: str) -> bool:
        """Whether the command, or the agent's own limit on output, may have dropped lines."""
        for program, *arguments in self._steps[1:]:
            if program in ("head", "tail"):
                limit = re.search(r"\d{1,9}", " ".join(arguments))
                if "-c" in arguments or output.count("\n") + 1 >= (int(limit[0]) if limit else 10):
                    return True
        return "truncated" in output or " elided" in output or " omitted " in output

    def only_shows_source(self) -> bool:
        """Whether all that the command does is print code or documents, which may quote test output."""
        shows_source = False
        for program, *arguments in self._steps:
            if program == "git" and {"diff", "show", "log", "grep", "blame"}.intersection(arguments):
                shows_source = True
            elif program in _VIEWERS:
                shows_source |= any(re.search(_SOURCE, word) for word in arguments)
            elif program not in _NEUTRAL:
                return False
        return shows_source


def has_option(arguments: list[str], *options: str) -> bool:
    return any(word.partition("=")[0] in options for word in arguments)


def stopped_early(arguments: list[str], failures: int | None, *options: str) -> bool:
    """Whether the failures reached the limit that one of the options sets: its number, or else one."""
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        option, _, value = word.partition("=")
        if option in options and value != "false":
            value = value or following
            limit = int(value) if value.isdecimal() and len(value) < 10 else 1
            if 0 < limit <= (failures or 0):
                return True
    return False


def _program(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def _split(text: str, depth: int = 0) -> list[list[str]]:
    """Split into simple commands and their words. Hints are all we need, so nothing is expanded."""
    if "<<" in text:
        text = re.sub(_HEREDOC, r"\2", text, flags=re.MULTILINE)
    steps: list[list[str]] = [[]]
    redirected = False
    for token in re.findall(_TOKEN, text.replace("\\\n", " ")):
        if token.lstrip("0123456789").startswith(("<", ">")):
            redirected = True
        elif token in ";&|()\n":
            steps.append([])
        elif redirected:
            redirected = False
        elif depth < 3 and token[0] in "'\"" and steps[-1][-1:] in (["-c"], ["-lc"], ["-ec"]):
            steps += [*_split(token[1:-1], depth + 1), []]
        else:
            steps[-1].append(token.replace('"', "").replace("'", ""))
    return [words for words in steps if words]
