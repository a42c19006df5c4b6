"""The one schema of settings, whether they come from arguments, variables or files."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from headway.core.errors import InputError
from headway.core.findings import ACTIONS, FLAG, OFF, PAUSE
from headway.core.money import micro_dollars

OBSERVE, ENFORCE = "observe", "enforce"

MAX_THRESHOLD = 1_000


class RuleSettings(NamedTuple):
    action: str  # the strongest that the rule may take
    nudge_after: int  # for a rule that only flags, this is `flag_after`
    pause_after: int = 0  # 0 for a rule that only flags


DEFAULT_RULES: Mapping[str, RuleSettings] = {
    "no_progress": RuleSettings(PAUSE, 3, 4),
    "exact_repeat": RuleSettings(PAUSE, 4, 7),
    "same_error": RuleSettings(PAUSE, 5, 9),
    "cyclic_loop": RuleSettings(PAUSE, 3, 5),
    "rereading": RuleSettings(PAUSE, 8, 16),
    "no_action": RuleSettings(PAUSE, 4, 10),
    "failing_task": RuleSettings(PAUSE, 3, 5),
    "tests_removed": RuleSettings(FLAG, 1),
    "error_streak": RuleSettings(FLAG, 3),
    "context_runaway": RuleSettings(FLAG, 25),
}


class Policy(NamedTuple):
    """docs/configuration.md explains each setting."""

    mode: str = OBSERVE
    fail_mode: str = "open"
    exempt_tools: tuple[str, ...] = ()
    rules: Mapping[str, RuleSettings] = DEFAULT_RULES
    prices: Mapping[str, Mapping[str, float]] = {}
    keep_days: int = 30
    trusted_projects: tuple[str, ...] = ()


# A check takes a value and the setting's name, and returns the value to keep or raises InputError.
Check = Callable[[Any, str], Any]

# Who may give a setting: any project's file; only a trusted project's; or no project's at all.
ANY_PROJECT, TRUSTED_PROJECT, USER_ONLY = "any", "trusted", "user"


class Setting(NamedTuple):
    check: Check
    scope: str = ANY_PROJECT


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
    # A project that could set prices to nothing could empty any budget of its meaning.
    "prices": Setting(_prices, TRUSTED_PROJECT),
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
            raise _unknown(name, {*SETTINGS, "rules", *(f"rules.{rule}" for rule in DEFAULT_RULES)})
    return checked


def make_policy(settings: Mapping[str, Any]) -> Policy:
    """Lay checked settings over the defaults. Names that a newer release stored are left out."""
    rules = {}
    for rule, defaults in DEFAULT_RULES.items():
        name = f"rules.{rule}"
        pause_after = settings.get(f"{name}.pause_after", defaults.pause_after)
        nudge_after = settings.get(f"{name}.nudge_after", settings.get(f"{name}.flag_after"))
        # One threshold moves the other along, so that a nudge still comes before the pause.
        if nudge_after is None:
            nudge_after = min(defaults.nudge_after, max(pause_after - 1, 2)) if pause_after else defaults.nudge_after
        elif pause_after and f"{name}.pause_after" not in settings:
            pause_after = min(max(pause_after, nudge_after + 1), MAX_THRESHOLD)
        rules[rule] = RuleSettings(settings.get(f"{name}.action", defaults.action), nudge_after, pause_after)
    plain: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in settings.items()
        if name in Policy._fields
    }
    return Policy(**plain, rules=rules)


def _table(value: Any, name: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must be a table of settings, not {value!r}")
    return value


def _unknown(name: str, known: Iterable[str]) -> InputError:
    from difflib import get_close_matches

    [nearest] = get_close_matches(name, sorted(known), n=1, cutoff=0)
    return InputError(f"unknown setting {name!r}; did you mean {nearest!r}?")
