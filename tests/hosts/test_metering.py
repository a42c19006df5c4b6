import json
import subprocess
import sys
from pathlib import Path

import pytest

from headway.journal import budgets
from headway.transcripts import read_recordings


def spend(run):
    return run.model_calls, run.input_tokens, run.output_tokens, run.cost


def test_a_reply_that_grows_is_one_call(claude):
    for tokens_out in (1, 40, 40, 5):
        claude.reply("m1", 1000, tokens_out)
        claude.send("PostToolBatch")
    assert spend(claude.run()) == (1, 1000, 40, 1000 * 3 + 40 * 15)


def test_a_half_written_line_waits_and_a_rewritten_file_adds_only_what_is_new(claude):
    claude.reply("m1")
    claude.reply("m2")
    whole = claude.transcript.read_text()
    for text, calls in ((whole[:-20], 1), (whole, 2), (whole.replace("m1", "m3").split("\n")[0] + "\n", 3), (whole, 3)):
        claude.transcript.write_text(text)
        claude.send("Stop")
        assert claude.run().model_calls == calls


def test_overlapping_hooks_neither_lose_nor_double_a_reply(claude):
    hooks = []
    for number in range(6):
        for reply in range(40):
            claude.reply(f"m{number}-{reply}")
        command = [sys.executable, "-m", "headway", "hook", "claude"]
        hooks.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True))
    for hook in hooks:
        with hook.stdin:
            hook.stdin.write(json.dumps(claude.payload("PostToolBatch")))
    assert [hook.wait(60) for hook in hooks] == [0] * 6
    assert spend(claude.run()) == (240, 24_000, 2_400, 240 * 450)


def test_a_reply_whose_charge_failed_is_charged_later(claude, monkeypatch):
    monkeypatch.delenv("HEADWAY_RAISE_FAULTS")
    claude.reply("m1")
    with monkeypatch.context() as broken:
        broken.setattr(budgets, "charge", lambda db, *_: db.execute("INSERT INTO nowhere VALUES (1)"))
        claude.send("Stop")
    assert claude.run().model_calls == 0
    claude.send("Stop")
    assert spend(claude.run()) == (1, 100, 10, 450)


def test_history_that_a_session_was_resumed_with_is_not_charged(claude):
    claude.reply("old")
    claude.send("SessionStart", source="resume")
    claude.reply("new")
    claude.send("SessionEnd")
    assert (claude.run().model_calls, claude.run().state) == (1, "completed")


def test_subagents_share_the_budget_but_not_a_copied_reply(host, client):
    claude = host("claude", "--budget", "0.001")
    child = claude.transcript.with_suffix("") / "subagents" / "agent-a1.jsonl"
    child.parent.mkdir(parents=True)
    claude.reply("m1")
    assert claude.ask("ls") == {}
    claude.reply("m1", path=child)
    claude.reply("m2", path=child)
    assert claude.ask("ls", agent_id="a1") == {}
    claude.reply("m3", path=child)
    claude.send("SubagentStop", agent_id="a1")
    assert "--add-budget" in claude.ask("ls")["stopReason"]
    assert (claude.run().model_calls, claude.run("s1/a1").model_calls) == (1, 2)
    client.resume("s1", add_budget_usd=1)
    assert claude.ask("ls") == {}


def test_pi_gives_its_own_price(host):
    pi = host("pi")
    pi.answer(pi.captured("message_end"))
    assert spend(pi.run()) == (1, 631, 20, 866)


def test_pi_hands_over_what_the_model_wrote(host, replies):
    pi = host("pi")
    pi.answer(pi.captured("message_end"))
    assert replies == ['Working.\n{"command": "echo hello; echo warn >&2"}']


def test_a_message_that_is_written_over_several_lines_loses_none(claude, replies):
    usage = {"input_tokens": 100, "output_tokens": 10}
    for block in ({"thinking": "Hm"}, {"text": "So"}, {"type": "tool_use", "input": {"a": 1}}):
        with open(claude.transcript, "a") as file:
            print(
                json.dumps({"type": "assistant", "message": {"id": "m", "content": [block], "usage": usage}}), file=file
            )
        claude.send("PostToolBatch")
    assert (replies, spend(claude.run())[:3]) == (["Hm", "So", '{"a": 1}'], (1, 100, 10))


@pytest.mark.parametrize(("name", "event"), [("claude", "Stop"), ("codex", "Stop"), ("gemini", "AfterAgent")])
@pytest.mark.parametrize("lines_at_a_time", [1, 1_000])
def test_all_that_a_real_transcripts_model_wrote_is_passed_on_once(host, replies, name, event, lines_at_a_time):
    source, agent = Path(__file__).parents[1] / "data/transcripts" / name / "transcript.jsonl", host(name)
    lines = source.read_text().splitlines(keepends=True)
    for end in range(0, len(lines) + lines_at_a_time, lines_at_a_time):
        agent.transcript.write_text("".join(lines[:end]))
        agent.send(event)
    [recording] = read_recordings(str(source))
    words = [step.text for step in recording.steps if step.source == "agent" and step.text and not step.agent]
    heard = "\n".join(replies)
    assert words
    assert all(heard.count(text) == "\n".join(words).count(text) for text in words)
    assert heard.count("echo hello; echo warn") == 1


def test_a_runaway_in_a_later_line_of_a_message_is_a_finding_and_other_lines_are_no_steps(claude, shown):
    usage = {"input_tokens": 100, "output_tokens": 10}
    for text in ("Hm", "So", "again " * 5_000):
        message = {"id": "m", "content": [{"text": text}], "usage": usage}
        with open(claude.transcript, "a") as file:
            print(json.dumps({"type": "assistant", "message": message}), file=file)
        claude.send("PostToolBatch")
    assert [(found["rule"], found["step"]) for found in shown("s1")["findings"]] == [("runaway_reply", 2)]
