"""Gathers settings from the user's config, the project's file and the environment."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from headway.config.settings import (
    ANY_PROJECT,
    SETTINGS,
    TRUSTED_PROJECT,
    USER_ONLY,
    Setting,
    all_settings,
    check_settings,
    layered,
)
from headway.core.destination import Destination, check_key, check_url
from headway.core.errors import InputError
from headway.core.places import PROJECT_CONFIGS, user_config

MAX_CONFIG_BYTES = 1_000_000
_LINES_SEARCHED = 300
# Read from the same sources as settings, but never kept among them.
_CONNECTION = {"url": check_url, "api_key": check_key}


class Config(NamedTuple):
    settings: dict[str, Any]  # checked, under dotted names
    warnings: list[str]  # what was left out, and why
    destination: str = ""  # the id of the service to sync with; `load_destination` gives the rest


def load_config(project: str, lenient: bool = False, connection: Mapping[str, object] | None = None) -> Config:
    """Everything but arguments, which the caller lays on top. `connection` holds a `url` or an `api_key` given as one.

    A broken file or variable raises InputError. With `lenient` it is left out with a warning instead, for callers
    that must go on protecting whatever happens.
    """
    warnings: list[str] = []

    def layer(read: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        try:
            return read()
        except InputError as error:
            if not lenient:
                raise
            warnings.append(f"{error}; it is ignored, and the default protections stay on")
            return {}

    def file(path: str) -> dict[str, Any]:
        return layer(lambda: read_settings(path)) if os.path.exists(path) else {}

    settings = file(user_config())
    variables: dict[str, Any] = {}
    tunes_rules = any(variable.startswith("HEADWAY_RULES_") for variable in os.environ)
    for name, setting in (all_settings() if tunes_rules else SETTINGS).items():
        variables |= layer(partial(_from_environment, name, setting))
    privacy_is_unknown = bool(warnings)
    in_config = {name: settings.pop(name) for name in _CONNECTION if name in settings}
    found = layer(lambda: _connection(in_config, connection or {}))
    destination = Destination(found["url"], found["api_key"]).id if len(found) == len(_CONNECTION) else ""
    if found and not destination:
        given, missing = ("a URL", "HEADWAY_API_KEY") if "url" in found else ("an API key", "HEADWAY_URL")
        warnings.append(f"{given} is set but {missing} is not, so nothing is synced")
    if destination and privacy_is_unknown:
        variables["hash_test_ids"] = True  # what could not be read may have asked for it
    trusted = _is_trusted(project, (settings | variables).get("trusted_projects", ()))
    for path in (os.path.join(project, name) for name in reversed(PROJECT_CONFIGS)):
        offered = file(path)
        # A cloned repository is a stranger's text: keep only the settings that it may give.
        for name, value in list(offered.items()):
            scope = USER_ONLY if name in _CONNECTION else SETTINGS[name].scope if name in SETTINGS else ANY_PROJECT
            if scope == USER_ONLY:
                warnings.append(f"{path}: {name} is ignored in a project's file; set it in {user_config()}")
            elif scope == TRUSTED_PROJECT and not trusted and not _tightens(name, value, settings, project):
                warnings.append(
                    f"{path}: {name} is ignored until trusted_projects in {user_config()} lists the project"
                )
            else:
                continue
            del offered[name]
        settings = layered(settings, offered)
    return Config(layered(settings, variables), warnings, destination)


def load_destination(connection: Mapping[str, object] | None = None) -> Destination:
    """The one whose id `load_config` gave."""
    try:
        in_config = read_settings(user_config())
    except InputError:  # there is no such file, or `load_config` has said what is wrong with it
        in_config = {}
    found = _connection({name: in_config[name] for name in _CONNECTION if name in in_config}, connection or {})
    return Destination(found.get("url", ""), found.get("api_key", ""))


def _connection(in_config: dict[str, str], arguments: Mapping[str, object]) -> dict[str, Any]:
    if arguments.get("url") == "":
        return {}
    found = {}
    for name, check in _CONNECTION.items():
        variable = f"HEADWAY_{name.upper()}"
        if arguments.get(name) is not None:
            found[name] = check(arguments[name], name)
        elif os.environ.get(variable, "").strip():
            found[name] = check(os.environ[variable], variable)
    # A project can set variables for its agent, so a key that the config pairs with a URL goes to no other.
    if "url" in found and found["url"] != in_config.get("url", found["url"]):
        return found
    return in_config | found


def read_settings(path: str) -> dict[str, Any]:
    try:
        if path.lower().endswith((".yml", ".yaml")):
            from headway.config.supervisorrc import parse

            return check_settings(parse(read_text(path)))
        return _read_toml(read_text(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_toml(text: str) -> dict[str, Any]:
    import tomllib

    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError("values are nested too deeply" if isinstance(error, RecursionError) else str(error)) from None
    try:
        return _check_table(table)
    except InputError as error:
        # TOML readers keep no line numbers, so the line is the first at which the file stops being right.
        lines = text.split("\n")
        for number in range(1, min(len(lines), _LINES_SEARCHED) + 1):
            try:
                _check_table(tomllib.loads("\n".join(lines[:number])))
            except ValueError as earlier:
                if str(earlier) == str(error):
                    raise InputError(f"line {number}: {error}") from None
        raise


def _check_table(table: dict[str, Any]) -> dict[str, Any]:
    connection = {name: check(table.pop(name), name) for name, check in _CONNECTION.items() if name in table}
    return check_settings(table) | connection


def read_text(path: str) -> str:
    """The text of a small file, however an editor saved it."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError("not an ordinary file")  # a pipe or a device would never end
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None
    if len(data) > MAX_CONFIG_BYTES:
        raise InputError(f"larger than {MAX_CONFIG_BYTES:,} bytes")
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _tightens(name: str, value: Any, settings: dict[str, Any], project: str) -> bool:
    if name in ("budget_usd", "max_calls"):
        return bool(value <= settings.get(name, value))
    if name == "audit.path":
        root = os.path.join(os.path.realpath(project), "")
        path = os.path.realpath(os.path.join(root, os.path.expanduser(value)))
        return path.startswith(root) and not path.lower().startswith(os.path.join(root, ".git", "").lower())
    return value is True


def _is_trusted(project: str, trusted_projects: tuple[str, ...]) -> bool:
    # A relative entry such as "." would trust whichever project the agent happens to be in.
    folders = [os.path.expanduser(entry) for entry in trusted_projects]
    return os.path.realpath(project) in [os.path.realpath(folder) for folder in folders if os.path.isabs(folder)]


def _from_environment(name: str, setting: Setting) -> dict[str, Any]:
    variable = "HEADWAY_" + name.upper().replace(".", "_")
    text = os.environ.get(variable, "").strip()
    return {name: setting.check(_typed(text), variable)} if text else {}


def _typed(text: str) -> object:
    """Numbers, true and false, lists and tables are written as JSON; anything else is a string."""
    import json

    try:
        return json.loads(text.lower() if text.isalpha() else text)
    except (ValueError, RecursionError):
        return text
