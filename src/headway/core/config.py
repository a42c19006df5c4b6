"""Gathers settings from the user's config, the project's file and the environment."""

import os
from typing import Any, NamedTuple

from headway.core.errors import InputError
from headway.core.places import user_config
from headway.core.policy import ANY_PROJECT, SETTINGS, TRUSTED_PROJECT, check_settings

MAX_CONFIG_BYTES = 1_000_000


class Config(NamedTuple):
    settings: dict[str, Any]  # checked, under dotted names
    warnings: list[str]  # settings that were left out, and why


def load_config(project: str) -> Config:
    """Everything but arguments, which the caller lays on top. Raises InputError for a broken file or variable."""
    user = read_settings(user_config()) if os.path.exists(user_config()) else {}
    variables = _from_environment()
    path = os.path.join(project, "headway.toml")
    offered = read_settings(path) if os.path.exists(path) else {}
    trusted = _is_trusted(project, (user | variables).get("trusted_projects", ()))
    accepted, warnings = _screen(offered, path, trusted)
    return Config(user | accepted | variables, warnings)


def read_settings(path: str) -> dict[str, Any]:
    import tomllib

    try:
        return check_settings(tomllib.loads(read_text(path)))
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: values are nested too deeply") from None


def read_text(path: str) -> str:
    """The text of a small file, however an editor saved it."""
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


def _screen(offered: dict[str, Any], path: str, trusted: bool) -> tuple[dict[str, Any], list[str]]:
    """A cloned repository is a stranger's text: keep only the settings that it may give."""
    accepted, warnings = {}, []
    for name, value in offered.items():
        scope = SETTINGS[name].scope
        if scope == ANY_PROJECT or (scope == TRUSTED_PROJECT and trusted):
            accepted[name] = value
        elif scope == TRUSTED_PROJECT:
            warnings.append(f"{path}: {name} is ignored until trusted_projects in {user_config()} lists this project")
        else:
            warnings.append(f"{path}: {name} is ignored in a project's file; set it in {user_config()}")
    return accepted, warnings


def _is_trusted(project: str, trusted_projects: tuple[str, ...]) -> bool:
    # A relative entry such as "." would trust whichever project the agent happens to be in.
    folders = [os.path.expanduser(entry) for entry in trusted_projects]
    return os.path.realpath(project) in [os.path.realpath(folder) for folder in folders if os.path.isabs(folder)]


def _from_environment() -> dict[str, Any]:
    settings = {}
    for name, setting in SETTINGS.items():
        variable = "HEADWAY_" + name.upper().replace(".", "_")
        if text := os.environ.get(variable, "").strip():
            settings[name] = setting.check(_typed(text), variable)
    return settings


def _typed(text: str) -> object:
    """Numbers, true and false, lists and tables are written as JSON; anything else is a string."""
    import json

    try:
        return json.loads(text.lower() if text.isalpha() else text)
    except (ValueError, RecursionError):
        return text
