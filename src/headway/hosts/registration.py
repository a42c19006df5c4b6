"""Puts Headway's hook into a host's settings, finds it there, and takes it out again."""

import json
import os
import re
import shlex
import sys
from typing import NamedTuple

from headway.config.files import read_text
from headway.core.errors import InputError
from headway.hosts import settings_file
from headway.hosts.serving import host_module
from headway.hosts.settings_file import Json

_HERE = os.path.dirname(os.path.abspath(__file__))
# Longer than the longest wait for the journal's lock.
_TIMEOUT_SECONDS = 30
# The variable that moves a host's folder, that folder otherwise, and the file in it.
_USER_FILES = {
    "claude": ("CLAUDE_CONFIG_DIR", "~/.claude", "settings.json"),
    "codex": ("CODEX_HOME", "~/.codex", "hooks.json"),
    "gemini": ("GEMINI_CLI_HOME", "~", ".gemini/settings.json"),
    "pi": ("PI_CODING_AGENT_DIR", "~/.pi/agent", "extensions/headway.ts"),
}
# An installed hook, or one that a person wrote by hand and that does nothing else.
_OURS = r"""headway[/\\]hosts[/\\]entry\.py['"]? hook |^(\S*[/\\]|\S*python\S* -m )?headway hook \w+[\w .=-]*$"""
_PI_COMMAND = r"(?m)^(const COMMAND: string\[\] = )(\[.*\]);$"


class Registration(NamedTuple):
    command: str | list[str]  # a line for the shell; for Pi, a program and its arguments
    missing: tuple[str, ...]  # what this release would have registered and is not there

    @property
    def arguments(self) -> list[str]:
        """What follows `hook`."""
        words = self.command
        if isinstance(words, str):
            words = [word.strip("'\"") for word in re.split(r"\|\||&&|;", words[words.rfind("hook ") :])[0].split()]
        return words[words.index("hook") + 1 :] if "hook" in words else []


def settings_path(host: str, project: str | None) -> str:
    """The project's file, or with None the user's."""
    if project is not None:
        return os.path.normpath(os.path.join(project, host_module(host).PROJECT_FILE))
    variable, folder, name = _USER_FILES[host]
    return os.path.abspath(os.path.join(os.path.expanduser(os.environ.get(variable) or folder), name))


def install(host: str, path: str, flags: list[str]) -> bool:
    """Register the hook, or bring it up to date. False if it was so already."""
    argv = _argv(host, flags)
    if host == "pi":
        find(host, path)  # refuses another's file of the same name
        return settings_file.replace(path, _extension(argv))
    settings = settings_file.load(path)
    before = json.dumps(settings)
    hooks, command = settings.setdefault("hooks", {}), _shell_line(host, argv)
    for event in host_module(host).EVENTS:
        handler = {"type": "command", "command": command, "timeout": _timeout(host, event)}
        groups = _groups(hooks, event, path)
        if f"headway hook {host}" in json.dumps(_without_ours(groups)):
            raise InputError(
                f"{path}: a {event} hook of yours calls Headway, so calls would count twice; remove it first"
            )
        # Codex trusts a hook by its place in the list, so ours keeps the one it has.
        own = next((group for group in groups if _is_only_ours(group)), None)
        hooks[event] = _without_ours(groups, keep=own)
        if own is None:
            hooks[event].append({"hooks": [handler]})
        else:
            own["hooks"][0].update(handler)
    return json.dumps(settings) != before and settings_file.save(path, settings)


def uninstall(host: str, path: str) -> bool:
    """False if there was nothing to remove."""
    if find(host, path) is None:
        return False
    if host == "pi":
        os.remove(path)
        return True
    settings = settings_file.load(path)
    hooks = settings["hooks"]
    for event, groups in list(hooks.items()):
        if isinstance(groups, list) and any(map(_own_handlers, groups)):
            hooks[event] = _without_ours(groups)
            if not hooks[event]:
                del hooks[event]
    if not hooks:
        del settings["hooks"]
    if settings or os.path.islink(path):
        settings_file.save(path, settings)
    else:
        os.remove(path)
    return True


def find(host: str, path: str) -> Registration | None:
    if not os.path.exists(path):
        return None
    if host == "pi":
        source = settings_file.text_of(path)
        try:
            argv = [str(word) for word in json.loads(re.findall(_PI_COMMAND, source)[0][1])]
        except (IndexError, ValueError):
            raise InputError(f"{path} is not Headway's extension; move it away first") from None
        return Registration(argv, () if source == _extension(argv) else ("this release's extension",))
    hooks = settings_file.load(path).get("hooks", {})
    found = {
        event: (handler["command"], group.get("matcher") in (None, "", "*"))
        for event, groups in hooks.items()
        if isinstance(groups, list)
        for group in groups
        for handler in _own_handlers(group)
    }
    missing = tuple(event for event in host_module(host).EVENTS if not found.get(event, ("", False))[1])
    return Registration(next(iter(found.values()))[0], missing) if found else None


def places(path: str) -> list[tuple[str, int, int]]:
    """The event, the group's number and the handler's number of each of Headway's hooks."""
    return [
        (event, number, group["hooks"].index(handler))
        for event, groups in settings_file.load(path).get("hooks", {}).items()
        if isinstance(groups, list)
        for number, group in enumerate(groups)
        for handler in _own_handlers(group)
    ]


def is_as_installed(host: str, found: Registration) -> bool:
    """Whether the command is the very one that this copy of Headway would register."""
    argv = _argv(host, found.arguments[1:])
    is_simple = all(re.fullmatch(r"[\w.+-]+", word) for word in found.arguments)
    return is_simple and found.command == (argv if host == "pi" else _shell_line(host, argv))


def _argv(host: str, flags: list[str]) -> list[str]:
    # Not resolved: a virtual environment's link outlives the patch release of Python that it points to.
    python = os.path.join(os.path.dirname(sys.executable), "python")
    python = python if os.path.isfile(python) and os.path.samefile(python, sys.executable) else sys.executable
    return [python, "-I", "-S", os.path.join(_HERE, "entry.py"), "hook", host, *flags]


def _shell_line(host: str, argv: list[str]) -> str:
    """If Python or Headway is ever removed, the status would be 127 or 2, which some hosts take as "block the call"."""
    if os.name != "nt":
        return f"{shlex.join(argv)} || exit 1"
    line = " ".join('"{}"'.format(word.replace("\\", "/")) if "\\" in word else word for word in argv)
    # There, Gemini CLI runs hooks in PowerShell.
    return f"& {line}; exit 0" if host == "gemini" else f"{line} || exit 1"


def _timeout(host: str, event: str) -> int:
    if host == "codex" and event == "SessionEnd":
        return 3  # the most that it allows
    return _TIMEOUT_SECONDS * (1000 if host == "gemini" else 1)


def _extension(argv: list[str]) -> str:
    source = read_text(os.path.join(_HERE, "pi_extension.ts"))
    return re.sub(_PI_COMMAND, lambda match: f"{match[1]}{json.dumps(argv)};", source)


def _groups(hooks: Json, event: str, path: str) -> list[Json]:
    groups = hooks.get(event, [])
    if not isinstance(groups, list):
        raise InputError(f"{path}: hooks.{event} is not a list; the file was left as it is")
    return groups


def _own_handlers(group: object) -> list[Json]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    if not isinstance(handlers, list):
        return []
    return [each for each in handlers if isinstance(each, dict) and re.search(_OURS, str(each.get("command")))]


def _is_only_ours(group: Json) -> bool:
    return len(_own_handlers(group)) == 1 and len(group["hooks"]) == 1 and group.get("matcher") in (None, "", "*")


def _without_ours(groups: list[Json], keep: Json | None = None) -> list[Json]:
    left = []
    for group in groups:
        own = [] if group is keep else _own_handlers(group)
        if not own:
            left.append(group)
        elif others := [handler for handler in group["hooks"] if handler not in own]:
            left.append(group | {"hooks": others})
    return left
