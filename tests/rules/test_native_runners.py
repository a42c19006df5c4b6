"""Real output of GoogleTest and CTest, from the agent's command to the rules."""

import json
from pathlib import Path

import pytest

DATA = Path(__file__).parents[1] / "data" / "test-output"
EXPECTED = json.loads((DATA / "expected-more.json").read_bytes())


def run(agent, name, command="", old="", new=""):
    sample = EXPECTED[f"{name}.txt"]
    output = (DATA / f"{name}.txt").read_text(encoding="utf-8").replace(old, new)
    agent.sh(command or sample["command"], output, sample["exit_code"])


@pytest.mark.parametrize("name", ["gtest/default", "gtest/tail", "gtest/throw", "ctest/default", "ctest/crashed"])
def test_the_same_failures_after_each_edit(plain, name):
    assert plain.until_paused(lambda n: (plain.edit(), run(plain, name))) == 4
    assert plain.alarms() == [("no_progress", "nudge"), ("no_progress", "pause")]


@pytest.mark.parametrize("name", ["gtest/default", "ctest/output_on_failure", "ctest/verbose_subset"])
def test_a_later_assertion_is_progress_and_another_wrong_value_is_not(plain, name):
    for n in range(12):
        plain.edit()
        run(plain, name, old=".cc:11:", new=f".cc:{30 + n}:")
    assert plain.alarms() == []
    assert plain.until_paused(lambda n: (plain.edit(), run(plain, name, old="is: 2", new=f"is: {n}"))) == 7


def test_another_exception_each_time(plain):
    for n in range(12):
        plain.edit()
        run(plain, "gtest/throw", old="no such operator", new=f"no operator {n}")
    assert plain.alarms() == []


@pytest.mark.parametrize(
    ("whole", "part", "command"),
    [
        ("gtest/default", "gtest/subset", ""),
        ("gtest/default", "gtest/subset", "GTEST_FILTER='*Adds' ./calc_test"),
        ("gtest/default", "gtest/first_failure", ""),
        ("gtest/default", "gtest/crashed", ""),
        ("ctest/default", "ctest/subset", ""),
        ("ctest/default", "ctest/subset", "ctest --rerun-failed"),
        ("ctest/default", "ctest/first_failure", ""),
    ],
)
def test_a_part_of_the_suite_has_removed_no_test(plain, whole, part, command):
    run(plain, whole)
    plain.edit()
    run(plain, part, command)
    assert plain.findings() == []


def test_one_filter_is_not_compared_with_another(plain):
    run(plain, "gtest/default", "./calc_test --gtest_filter='Calc.*'")
    plain.edit()
    run(plain, "gtest/subset")
    assert plain.findings() == []
