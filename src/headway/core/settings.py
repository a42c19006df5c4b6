"""The one schema that checks settings, whether they come from arguments, variables or files."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from headway.core.errors import InputError
from headway.core.findings import ACTIONS, FLAG, OFF
from headway.core.money import MICRO, micro_dollars
from headway.core.policy import DEFAULT_RULES, ENFORCE, GUARD_RULES, MAX_CALLS, MAX_THRESHOLD, OBSERVE

# A check takes a value and the setting's name, and returns the value to keep or raises InputError.
Check = Callable[[Any, str], Any]

# Who may give a setting: any project's file; only a trusted project's, unless it tightens; or no project's at all.
ANY_PROJECT, TRUSTED_PROJECT, USER_ONLY = "any", "trusted", "user"


class Setting(NamedTuple):
    check: Check
    scope: str = ANY_PROJECT
    # Each layer adds to a list of protections, so that no layer can take one away.
    adds_up: bool = False


def one_of(*choices: str) -> Check:
    def check(value: Any, name: str) -> str:
        if not isinstance(value, str) or value.strip().lower() not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        return value.strip().lower()

    return check


def whole_number(lowest: int, highest: int) -> Check:
    def check(value: Any, name: str) -> int:
        if isinstance(value, bool) or not isinstance(value, int) or not lowest <= value <= highest:
            raise InputError(f"{name} must be a whole number from {lowest:,} to {highest:,}, not {value!r}")
        return value

    return check


def _texts(value: Any, name: str) -> tuple[str, ...]:
    if isinstance(value, str):
        value = value.split(",")
    if not isinstance(value, list | tuple | set | frozenset) or not all(isinstance(item, str) for item in value):
        raise InputError(f"{name} must be a list of strings, not {value!r}")
    return tuple(item.strip() for item in value if item.strip())


def _switch(value: Any, name: str) -> bool:
    if value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def _text(value: Any, name: str) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise InputError(f"{name} must be a string that is not empty, not {value!r}")
    return value


def _patterns(value: Any, name: str) -> tuple[str, ...]:
    import re

    patterns = _texts([value] if isinstance(value, str) else value, name)
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, RecursionError, OverflowError) as error:
            raise InputError(f"{name}: {pattern!r} is not a regular expression ({error})") from None
    return patterns


def _guard_rules(value: Any, name: str) -> tuple[str, ...]:
    rules, known = tuple(rule.lower() for rule in _texts(value, name)), GUARD_RULES.split()
    for rule in rules:
        if rule not in known:
            raise _unknown(rule, known, f"rule in {name}:")
    return rules


def _dollars(value: Any, name: str) -> float:
    return micro_dollars(value, name) / MICRO


def _prices(value: Any, name: str) -> dict[str, dict[str, float]]:
    kinds = ("input", "output", "cache_read", "cache_write", "cache_write_long")
    for model, rates in _table(value, name).items():
        for kind, rate in _table(rates, f"{name}.{model}").items():
            if kind not in kinds:
                raise _unknown(f"{name}.{model}.{kind}", [f"{name}.{model}.{known}" for known in kinds])
            micro_dollars(rate, f"{name}.{model}.{kind}")
        if "input" not in rates or "output" not in rates:
            raise InputError(f"{name}.{model} needs both input and output, in dollars per million tokens")
    return {model: {kind: float(rate) for kind, rate in rates.items()} for model, rates in value.items()}


def _rule_settings() -> Iterable[tuple[str, Setting]]:
    for rule, defaults in DEFAULT_RULES.items():
        if defaults.pause_after:
            yield f"rules.{rule}.action", Setting(one_of(*ACTIONS))
            yield f"rules.{rule}.nudge_after", Setting(whole_number(2, MAX_THRESHOLD))
            yield f"rules.{rule}.pause_after", Setting(whole_number(2, MAX_THRESHOLD))
        else:
            yield f"rules.{rule}.action", Setting(one_of(OFF, FLAG))
            yield f"rules.{rule}.flag_after", Setting(whole_number(1, MAX_THRESHOLD))


SETTINGS: Mapping[str, Setting] = {
    "mode": Setting(one_of(OBSERVE, ENFORCE)),
    "fail_mode": Setting(one_of("open", "closed")),
    "exempt_tools": Setting(_texts),
    "budget_usd": Setting(_dollars, TRUSTED_PROJECT),
    "max_calls": Setting(whole_number(0, MAX_CALLS), TRUSTED_PROJECT),
    "daily_budget_usd": Setting(_dollars, USER_ONLY),
    "strict_budget": Setting(_switch, TRUSTED_PROJECT),
    # A project that could set prices to nothing could empty any budget of its meaning.
    "prices": Setting(_prices, TRUSTED_PROJECT),
    "guard.enabled": Setting(_switch, TRUSTED_PROJECT),
    "guard.blocked_patterns": Setting(_patterns, adds_up=True),
    "guard.protected_files": Setting(_texts, adds_up=True),
    "guard.protected_patterns": Setting(_texts, adds_up=True),
    "guard.write_boundary": Setting(_switch, TRUSTED_PROJECT),
    "guard.allow": Setting(_texts, TRUSTED_PROJECT, adds_up=True),
    "guard.disabled_rules": Setting(_guard_rules, TRUSTED_PROJECT, adds_up=True),
    "rate_limit.enabled": Setting(_switch),
    "rate_limit.warn_above": Setting(whole_number(1, 1_000_000)),
    "rate_limit.block_above": Setting(whole_number(1, 1_000_000)),
    "rate_limit.pause_after": Setting(whole_number(1, 1_000_000)),
    "audit.enabled": Setting(_switch, TRUSTED_PROJECT),
    "audit.path": Setting(_text, TRUSTED_PROJECT),
    "notify.desktop": Setting(_switch, USER_ONLY),
    "notify.command": Setting(_text, USER_ONLY),
    "share_previews": Setting(_switch, USER_ONLY),
    "hash_test_ids": Setting(_switch, USER_ONLY),
    "keep_days": Setting(whole_number(0, 36_500), USER_ONLY),
    "trusted_projects": Setting(_texts, USER_ONLY),
    **dict(_rule_settings()),
}


def check_settings(given: Any, prefix: str = "") -> dict[str, Any]:
    """Check nested settings and return them under dotted names, such as `rules.same_error.action`."""
    checked: dict[str, Any] = {}
    for key, value in _table(given, prefix.rstrip(".") or "a policy").items():
        name = f"{prefix}{key}"
        if name in SETTINGS:
            checked[name] = SETTINGS[name].check(value, name)
        elif f"{name}.action" in SETTINGS and isinstance(value, str | bool):
            # `same_error = "flag"` and `same_error = false` are short for its action.
            if value is not True:
                checked |= check_settings({"action": value or OFF}, f"{name}.")
        elif any(known.startswith(f"{name}.") for known in SETTINGS):
            checked |= check_settings(value, f"{name}.")
        else:
            raise _unknown(
                name,
                {
                    *SETTINGS,
                    *(known.partition(".")[0] for known in SETTINGS),
                    *(f"rules.{rule}" for rule in DEFAULT_RULES),
                },
            )
    return checked


def layered(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Checked settings laid over each other, weakest first."""
    settings: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            adds_up = name in SETTINGS and SETTINGS[name].adds_up
            settings[name] = tuple(dict.fromkeys((*settings.get(name, ()), *value))) if adds_up else value
    return settings


def _table(value: Any, name: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must be a table of settings, not {value!r}")
    return value


def _unknown(name: str, known: Iterable[str], what: str = "setting") -> InputError:
    from difflib import get_close_matches

    [nearest] = get_close_matches(name, sorted(known), n=1, cutoff=0)
    return InputError(f"unknown {what} {name!r}; did you mean {nearest!r}?")
