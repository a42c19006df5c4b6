"""Real output of each runner, against the right answers in expected.json."""

import json
from pathlib import Path

import pytest

from headway.core.errors import InputError
from headway.signals.testrunners import read_console, read_junit

DATA = Path(__file__).parents[1] / "data" / "test-output"
EXPECTED = json.loads((DATA / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_sample(name):
    expected, data = EXPECTED[name], (DATA / name).read_bytes()
    if name == "node-test/truncated.xml":
        with pytest.raises(InputError, match="half-written"):
            read_junit(data)
        return
    if name.endswith(".xml"):
        report = read_junit(data)
    else:
        report = read_console(data.decode(), expected["command"], expected["exit_code"])
    if name == "node-test/truncated.txt":  # only the stack trace of a crashed reporter
        assert report is None
        return

    assert (report.passed, report.failed, report.skipped) == tuple(expected[n] for n in ("passed", "failed", "skipped"))
    assert report.errors == (expected["errors"] or 0)
    assert report.failing_ids == (None if expected["failing_ids"] is None else tuple(expected["failing_ids"]))
    if expected["complete"]:
        assert not report.partial
        assert not report.filtered
    elif expected["incomplete_visible"] or name.endswith(".txt"):  # the command shows what the console does not
        assert report.filtered if "subset" in name else report.partial
