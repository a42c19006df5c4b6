"""Tool results as agents really write them into a conversation."""

import json
from subprocess import CompletedProcess

import pytest
from mock_provider import Reply

from headway.core.calls import ToolResult
from headway.proxy.messages import RESULT, Item
from headway.proxy.results import read_result

OUTPUT = "FAILED t.py::test_a - assert 'é' == 2\n1 failed in 0.1s"


@pytest.mark.parametrize(
    ("content", "exit_code"),
    [
        (json.dumps(OUTPUT), None),
        (json.dumps({"result": OUTPUT}), None),
        (str({"result": OUTPUT}), None),
        (str({"stdout": OUTPUT, "stderr": None, "returncode": 1}), 1),
        (str(CompletedProcess(["pytest"], 1, OUTPUT, "")), 1),
        (str(CompletedProcess(["pytest"], 1, OUTPUT.encode(), b"")), 1),
        (f"{OUTPUT}\n[Current working directory: /app]\n[Command finished with exit code 1]", 1),
        (f"<returncode>1</returncode>\n<output>\n{OUTPUT}\n</output>", 1),
    ],
)
def test_a_quoted_or_wrapped_result_is_read_line_by_line(content, exit_code):
    result = read_result("chat", Item(RESULT, content))
    assert (result.output, result.exit_code) == (OUTPUT, exit_code)


@pytest.mark.parametrize(
    "content",
    ['"a" and "b"', "{'a': b}", "f(x=g())", "{'a': {(1, 2): 3}}", "{'a': '\0'}", "{'a': " + "[" * 9000, '{"a": 1'],
    ids=range(7),
)
def test_text_that_only_looks_quoted_stays_as_it_is(content):
    assert read_result("chat", Item(RESULT, content)).output == content


def test_an_error_keeps_the_fields_that_tell_it_from_another():
    content = json.dumps({"error": "Bad request", "detail": "no postcode"})
    assert read_result("chat", Item(RESULT, content)) == ToolResult(content, is_error=True)


@pytest.mark.parametrize(("is_healthy", "status"), [(True, 200), (False, 402)])
def test_an_agent_that_acts_in_code_blocks_is_paused_only_if_it_repeats_itself(is_healthy, status, proxy, provider):
    messages = [{"role": "user", "content": "Make the files"}]
    for number in range(13):
        provider.default = Reply(f"```sh\ntouch {number * is_healthy}\n```")
        if (answer := proxy.chat(messages)).status != 200:
            break
        messages += [answer.json()["choices"][0]["message"], {"role": "user", "content": "Exit code 0"}]
    assert answer.status == status
