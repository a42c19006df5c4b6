import os
import subprocess
import sys

import pytest

from headway import Client
from headway.core import faults


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """Every test has its own home, state folder and project, and Headway's own faults are raised."""
    root = tmp_path_factory.mktemp("world")
    for name in list(os.environ):
        if name.startswith(("HEADWAY_", "XDG_", "CLAUDE_", "CODEX_", "GEMINI_", "PI_")):
            monkeypatch.delenv(name)
    (root / "home").mkdir()
    (root / "project" / ".git").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(root / "home"))
    monkeypatch.setenv("HEADWAY_HOME", str(root / "state"))
    monkeypatch.setenv("HEADWAY_RAISE_FAULTS", "1")
    monkeypatch.chdir(root / "project")
    monkeypatch.setattr(faults, "_said", set())
    return root


@pytest.fixture
def client():
    client = Client()
    yield client
    client.close()


@pytest.fixture
def headway():
    """Runs the real command."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "headway", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    return run
