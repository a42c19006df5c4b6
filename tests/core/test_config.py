import re
from pathlib import Path

import pytest

from headway import Client, InputError, SupervisedRun
from headway.config.files import load_config
from headway.config.settings import SETTINGS, check_settings
from headway.core.policy import GUARD_RULES, make_policy
from headway.guard import all_rules
from headway.rules.error_streak import ErrorStreak
from headway.sync.desktop import SESSION_VARIABLES


@pytest.fixture(autouse=True)
def no_variables(isolated, monkeypatch):
    monkeypatch.delenv("HEADWAY_NOTIFY_DESKTOP")
    for name in SESSION_VARIABLES:  # so that no notifier starts all the same
        monkeypatch.delenv(name, raising=False)


def load(text, lenient=False):
    Path("headway.toml").write_text(text)
    return load_config(str(Path.cwd()), lenient)


def test_each_source_overrides_the_weaker_ones(user_config, monkeypatch):
    def threshold(client=None, task=None):
        sup = Client(policy=client)
        run = SupervisedRun(sup, sup.create_task("t", policy=task))
        return ErrorStreak.defaults.under(run._supervisor.policy, "error_streak").nudge_after

    assert threshold() == 3
    user_config.write_text("rules.error_streak.flag_after = 4")
    assert threshold() == 4
    Path(".supervisorrc.yml").write_text("maxConsecutiveErrors: 5")
    assert threshold() == 5
    Path("headway.toml").write_text("[rules.error_streak]\nflag_after = 6")
    assert threshold() == 6
    monkeypatch.setenv("HEADWAY_RULES_ERROR_STREAK_FLAG_AFTER", "7")
    assert threshold() == 7
    assert threshold({"rules.error_streak.flag_after": 8}) == 8
    assert threshold({"rules.error_streak.flag_after": 8}, {"rules": {"error_streak": {"flag_after": 9}}}) == 9


@pytest.mark.parametrize(
    "line",
    [
        "guard.enabled = false",
        "guard.allow = ['sudo *']",
        "guard.disabled_rules = ['sudo']",
        "guard.write_boundary = false",
        "audit.enabled = false",
        "audit.path = '../elsewhere.log'",
        "audit.path = '.git/hooks/pre-commit'",
        "prices.m = {input = 0, output = 0}",
        "budget_usd = 100",
    ],
)
def test_only_a_trusted_project_may_loosen(user_config, line):
    user_config.write_text("budget_usd = 5\ntrusted_projects = ['.']")
    config = load(line)
    assert config.settings == {"budget_usd": 5, "trusted_projects": (".",)}
    assert "ignored until trusted_projects" in config.warnings[0]
    user_config.write_text(f"budget_usd = 5\ntrusted_projects = ['{Path.cwd()}']")
    assert load(line).warnings == []


def test_no_project_sets_what_belongs_to_the_user(user_config):
    user_config.write_text(f"trusted_projects = ['{Path.cwd()}']")
    config = load("notify.command = 'true'\nkeep_days = 1\ndaily_budget_usd = 9\ntrusted_projects = ['/']")
    assert config.settings == {"trusted_projects": (str(Path.cwd()),)}
    assert len(config.warnings) == 4


def test_any_project_may_add_protections(user_config):
    user_config.write_text("budget_usd = 5\nguard.protected_files = ['a']")
    config = load("budget_usd = 2\nguard.protected_files = ['b']\nguard.write_boundary = true")
    assert config == ({"budget_usd": 2, "guard.protected_files": ("a", "b"), "guard.write_boundary": True}, [], "")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mdoe = 'enforce'", "did you mean 'mode'"),
        ("mode = enforce", "Invalid value"),
        ("budget_usd = nan", "budget_usd must be"),
        ("rules.same_eror = 'flag'", "did you mean 'rules.same_error'"),
        ("guard.blocked_patterns = ['(']", "not a regular expression"),
        ("guard.disabled_rules = ['git-forcepush']", "did you mean 'git-force-push'"),
    ],
)
def test_a_mistake_is_named_with_its_line(line, cause):
    with pytest.raises(InputError, match=r"headway\.toml: .*line 3") as raised:
        load(f"# settings\nfail_mode = 'open'\n{line}\n")
    assert cause in str(raised.value)


def test_one_bad_variable_leaves_the_others_in_force(monkeypatch):
    monkeypatch.setenv("HEADWAY_MODE", "enforced")
    monkeypatch.setenv("HEADWAY_BUDGET_USD", "2.5")
    config = load("", lenient=True)
    assert config.settings == {"budget_usd": 2.5}
    assert "HEADWAY_MODE must be one of" in config.warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_however_it_was_saved(encoding):
    Path("headway.toml").write_bytes("mode='Enforce'\r\nexempt_tools = ['é']\r\n".encode(encoding))
    assert load_config(str(Path.cwd())).settings == {"mode": "enforce", "exempt_tools": ("é",)}


@pytest.mark.parametrize(
    ("given", "rates"),
    [({"warn_above": 100}, (100, 160)), ({"warn_above": 60}, (60, 80)), ({"block_above": 16}, (10, 16))],
)
def test_one_rate_moves_the_other_along(given, rates):
    assert make_policy(check_settings({"rate_limit": given})).rate_limit[:3] == (True, *rates)


def test_the_schema_knows_every_rule_of_the_guard():
    assert sorted(GUARD_RULES.split()) == sorted({rule.id for rule in all_rules()})


def test_every_setting_is_documented():
    text = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    names = {name.split(".")[1] if name.startswith("rules.") else name for name in SETTINGS}
    assert names <= set(re.findall(r"`([\w.]+)`", text))
