"""The hook as a process: its exit status, what it imports, and whom it signals."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from headway.hosts import ancestry, registration


@pytest.fixture
def installed():
    def command(name):
        path = registration.settings_path(name, None)
        registration.install(name, path, [])
        return registration.find(name, path).command

    return command


def shell(command, payload, **options):
    return subprocess.run(command, shell=True, input=json.dumps(payload), capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    ("arguments", "payload", "cause"),
    [
        ((), "{}", "usage"),
        (("cursor",), "{}", "usage"),
        (("claude", "--nope"), "{}", "--nope"),
        (("claude", "--budget", "-1"), "{}", "--budget"),
        (("gemini",), "", "not JSON"),
        (("codex",), "[" * 100_000, "not JSON"),
        (("pi",), "[]", "not a JSON object"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_one_line_and_blocks_nothing(headway, arguments, payload, cause):
    done = headway("hook", *arguments, input=payload)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert cause in done.stderr


def test_modules_in_the_project_are_not_imported(installed, claude):
    for name in ("json.py", "headway.py", "sitecustomize.py"):
        Path(name).write_text("raise SystemExit(2)")
    payload = claude.payload("PreToolUse", tool_name="Write", tool_input={"file_path": ".env", "content": "é"})
    done = shell(installed("claude"), payload, env=os.environ | {"PYTHONPATH": "."})
    assert (done.returncode, json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"]) == (0, "deny")


@pytest.mark.parametrize("gone", ["entry.py", "python"])
def test_a_removed_installation_blocks_nothing(installed, gone):
    assert shell(installed("gemini").replace(gone, "gone"), {}).returncode == 1


def test_a_call_imports_nothing_slow(installed, claude):
    Path("headway.toml").write_text('mode = "enforce"\n')
    command = installed("claude").replace(" -I ", " -I -X importtime ")
    payload = claude.captured("PreToolUse")
    first, second = ({line.split()[-1] for line in shell(command, payload).stderr.splitlines()} for _ in range(2))
    assert "tomllib" in first
    assert not second & {
        "tomllib",
        "argparse",
        "logging",
        "subprocess",
        "dataclasses",
        "pathlib",
        "headway.transcripts",
    }


@pytest.mark.parametrize(
    ("argv", "is_exec"),
    [
        ("/opt/codex exec task", True),
        ("codex --search --model m e", True),
        ("codex app-server", False),
        ("codex --profile exec", False),
        ("codex explain exec", False),
        ("docker exec codex", False),
    ],
)
def test_only_codex_exec_is_taken_for_it(monkeypatch, argv, is_exec):
    # The outer `codex exec` is an ancestor too, but it is not what called the hook.
    processes = {os.getppid(): (-1, ["/bin/sh", "-c"]), -1: (-2, argv.split()), -2: (0, ["codex", "exec"])}
    monkeypatch.setattr(ancestry, "_describe", processes.get)
    assert ancestry.codex_exec() == (-1 if is_exec else 0)


def test_a_pause_signals_no_other_caller(installed, host, client):
    codex = host("codex")
    codex.ask("ls")
    client.pause("s1")
    done = shell(installed("codex"), codex.captured("PreToolUse"))
    assert (done.returncode, "deny" in done.stdout) == (0, True)
