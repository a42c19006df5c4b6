"""The part of a workspace's policy that the Rules page edits."""

from collections.abc import Iterator, Mapping
from typing import Any

from django import forms

from headway.core.findings import ACTIONS, FLAG, OFF
from headway.core.money import MAX_USD
from headway.core.policy import DEFAULT_RULES, ENFORCE, MAX_CALLS, MAX_THRESHOLD, OBSERVE, make_policy
from headway.server.accounts.models import Workspace

# What each rule sees, and what its thresholds count.
_EXPLAINED = {
    "no_progress": ("The code keeps changing while the failing tests get no fewer.", "edits"),
    "exact_repeat": ("The same call gives the same result, with nothing changed between.", "calls"),
    "same_error": ("One failure comes back through varied attempts.", "failures"),
    "cyclic_loop": ("Calls go round a cycle, or edits are made and undone.", "rounds"),
    "rereading": ("The agent keeps reading what it has seen, and changes nothing.", "reads"),
    "no_action": ("Model calls go on with no tool call and no new input.", "calls"),
    "failing_task": ("Run after run of one task ends with the same failure.", "runs"),
    "tests_removed": ("A failing test is deleted or skipped rather than fixed.", "tests"),
    "error_streak": ("Tool calls fail one after another.", "calls"),
    "context_runaway": ("The prompt keeps growing with no progress.", "calls"),
    "silence": ("An unfinished run sends nothing.", "minutes"),
}
_LIMITS = ("budget_usd", "daily_budget_usd", "max_calls")


class PolicyForm(forms.Form):
    """Its fields have the settings' own dotted names."""

    workspace = forms.IntegerField(widget=forms.HiddenInput)
    version = forms.IntegerField(widget=forms.HiddenInput)
    mode = forms.ChoiceField(choices=[(OBSERVE, OBSERVE), (ENFORCE, ENFORCE)])
    budget_usd = forms.FloatField(label="Budget for a task ($)", required=False, min_value=0, max_value=MAX_USD)
    daily_budget_usd = forms.FloatField(label="Budget for a day ($)", required=False, min_value=0, max_value=MAX_USD)
    max_calls = forms.IntegerField(label="Model calls for a task", required=False, min_value=0, max_value=MAX_CALLS)

    def __init__(self, workspace: Workspace, data: Mapping[str, Any] | None = None) -> None:
        policy = make_policy(workspace.policy)
        initial = {"workspace": workspace.pk, "version": workspace.policy_version, "mode": policy.mode}
        super().__init__(data, initial=initial | {name: getattr(policy, name) for name in _LIMITS})
        self._saved = workspace.policy
        for name in _LIMITS:
            self.fields[name].widget.attrs["placeholder"] = "No limit"
        for rule, (action, *thresholds) in policy.rules.items():
            can_pause = bool(DEFAULT_RULES[rule].pause_after)
            choices = [(each, each.capitalize()) for each in (ACTIONS if can_pause else (OFF, FLAG))]
            action_name, *threshold_names = _names(rule)
            self.fields[action_name] = forms.ChoiceField(choices=choices, initial=action, label="At most")
            for name, value in zip(threshold_names, thresholds, strict=False):
                label = name.rpartition(".")[2].replace("_", " ").capitalize()
                self.fields[name] = forms.IntegerField(
                    min_value=2 if can_pause else 1, max_value=MAX_THRESHOLD, initial=value, label=label
                )

    def rules(self) -> Iterator[dict[str, Any]]:
        for rule, defaults in DEFAULT_RULES.items():
            sees, unit = _EXPLAINED.get(rule, ("", "times"))
            action, *thresholds = (self[name] for name in _names(rule))
            pairs = list(zip(thresholds, defaults[1:], strict=False))
            yield {"name": rule, "sees": sees, "unit": unit, "action": action, "thresholds": pairs}

    def settings(self) -> dict[str, Any]:
        """The whole policy. A rule left at its defaults is not stored, so that it follows those of later releases."""
        given = self.cleaned_data
        settings = {name: value for name, value in self._saved.items() if name not in self.fields}
        settings |= {name: given[name] for name in ("mode", *_LIMITS) if given[name] is not None}
        for rule, defaults in DEFAULT_RULES.items():
            chosen = {name: given[name] for name in _names(rule)}
            if tuple(chosen.values()) != defaults[: len(chosen)]:
                settings |= chosen
        return settings


def _names(rule: str) -> list[str]:
    thresholds = ("nudge_after", "pause_after") if DEFAULT_RULES[rule].pause_after else ("flag_after",)
    return [f"rules.{rule}.{name}" for name in ("action", *thresholds)]
