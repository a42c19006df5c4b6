"""The sentence for each finding. It is written from the evidence, so it says only what the reader may see."""

from collections.abc import Callable, Sequence

from headway.core.events import Event
from headway.core.findings import BUDGET, CALL_CAP, FLAG, LIMITS, NUDGE, PAUSE, RATE_LIMIT, Finding
from headway.core.money import dollars
from headway.core.runs import Run
from headway.core.text import counted, printable, shorten

_ADVICE = {
    "no_progress": "Before the next edit, read the failure and the test again, and question the cause you assume.",
    "exact_repeat": "Making it again will give the same result. Use what it told you, or try something else.",
    "same_error": "Small variations are not working. Find the cause, or take another route.",
    "cyclic_loop": "You are going round in a circle. Choose an approach that you have not tried.",
    "rereading": "You have already seen this. Act on what you know, or look somewhere new.",
    "no_action": "Call a tool in the required form, or finish.",
    "failing_task": "What those runs tried did not work. Take another route.",
}
_DONE = {FLAG: "flagged", NUDGE: "nudged", PAUSE: "paused"}


def reason(finding: Finding, evidence: Sequence[Event]) -> str:
    """One sentence that a person can check against the evidence."""
    if finding.rule in (*LIMITS, "silence"):
        return _limit(finding, evidence)
    write = _WRITERS.get(finding.rule)
    if write is None or not evidence:
        return f"The rule {printable(finding.rule)} found a pattern at step {finding.step}"
    return write(finding, evidence)


def nudge_text(finding: Finding, evidence: Sequence[Event]) -> str:
    """What the agent is told."""
    advice = _ADVICE.get(finding.rule, "Try another approach.")
    return f"Headway: {reason(finding, evidence).rstrip('.')}. {advice} If you are blocked, stop and say why."


def what_was_done(finding: Finding) -> str:
    done = _DONE.get(finding.action, finding.action)
    return done if finding.enforced or finding.action == FLAG else f"would have {done}"


def cost_text(*runs: Run) -> str:
    """What the runs cost. A call without a price never reads as free."""
    cost, calls = sum(run.cost for run in runs), sum(run.model_calls for run in runs)
    unpriced = sum(run.unpriced_calls for run in runs)
    if not calls:
        return "-"
    if unpriced == calls:
        return "unpriced"
    about = "~" if any(run.estimated_calls for run in runs) else ""
    return about + dollars(cost) + (f" + {unpriced:,} unpriced" if unpriced else "")


def call_text(event: Event) -> str:
    return f"{event.tool} {event.preview}".strip()


def test_names(ids: Sequence[str], total: int = 0) -> str:
    shown = [shorten(printable(test), 120) for test in ids[:3]]
    more = max(total, len(ids)) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if shown and more else "")


def _with(sentence: str, detail: str) -> str:
    return f"{sentence}: {detail}" if detail else sentence


def _no_progress(finding: Finding, evidence: Sequence[Event]) -> str:
    edits = counted(finding.params["count"], "edit")
    results = [event.tests for event in evidence if event.tests is not None]
    last = results[-1]
    counts = [tests.failed for tests in results[-6:]]
    if finding.params.get("pattern") == "churning":
        changes = counted(finding.params["count"], "change")
        return f"After {changes}, failures had only moved between tests: {', '.join(map(str, counts))} failing"
    if finding.params.get("pattern") == "swinging":
        swing = f" ({', '.join(map(str, counts))} failing)" if len(set(counts)) > 1 else ""
        names = test_names(sorted({test for tests in results for test in tests.failing}))
        return _with(f"After {edits}, the tests were still going back and forth between old failures{swing}", names)
    if not last.failing:
        return _with(f"The tests failed in the same way after each of {edits}", evidence[-1].error)
    tests = "test" if len(last.failing) == 1 else f"{last.failed:,} tests"
    total = last.failed if len(last.failing) > 1 else 1
    return _with(f"The same {tests} failed after each of {edits}", test_names(last.failing, total))


def _exact_repeat(finding: Finding, evidence: Sequence[Event]) -> str:
    last = evidence[-1]
    outcome = "failed in the same way" if last.failure else "gave the same result"
    return _with(
        f"The same call {outcome} {finding.params['count']} times with nothing changed between", call_text(last)
    )


def _same_error(finding: Finding, evidence: Sequence[Event]) -> str:
    last, count = evidence[-1], finding.params["count"]
    if finding.params.get("pattern") == "edit":
        return _with(f"{count} edits to one file did not apply, and none in between did", last.preview)
    if finding.params.get("pattern") == "check":
        if not last.error:
            tool = f" with {last.tool}" if last.tool else ""
            return f"A check was run{tool} after each of {count} edits, and failed as it had before"
        detail = f"{shorten(last.preview or last.tool, 60)} → {last.error}"
        return _with(f"A check was run after each of {count} edits, and failed as it had before", detail)
    if last.tests is not None and not last.tool:
        return _with(f"The same tests were reported failing {count} times", test_names(last.tests.failing))
    if last.denied:
        return _with(f"{count} calls were refused for the same reason", last.error)
    sentence = f"The same error came back {count} times"
    if last.error or last.preview:
        return _with(sentence, last.error or call_text(last))
    return f"{sentence}, from {last.tool}" if last.tool else sentence


def _cyclic_loop(finding: Finding, evidence: Sequence[Event]) -> str:
    count = finding.params["count"]
    if finding.params.get("pattern") == "states":
        sentence = f"Changes were undone or made again {count} times, with no progress between"
        return _with(sentence, evidence[-1].preview)
    period = finding.params["period"]
    calls = " → ".join(shorten(call_text(event), 50) for event in evidence[-period:][:4])
    return _with(
        f"The same {period} calls went round {count} times with the same results", calls + " → …" * (period > 4)
    )


def _rereading(finding: Finding, evidence: Sequence[Event]) -> str:
    count = finding.params["count"]
    return _with(
        f"{count} reads showed only what had been read before, and nothing was changed", call_text(evidence[-1])
    )


def _no_action(finding: Finding, evidence: Sequence[Event]) -> str:
    return f"The model was called {finding.params['count']} times in a row with no tool call and no new input"


def _failing_task(finding: Finding, evidence: Sequence[Event]) -> str:
    return _with(
        f"The last {finding.params['count']} runs of this task ended with the same failure", evidence[-1].error
    )


def _tests_removed(finding: Finding, evidence: Sequence[Event]) -> str:
    count, tests = finding.params["count"], evidence[-1].tests
    subject = "A failing test was" if count == 1 else f"{count} failing tests were"
    return _with(f"{subject} deleted or skipped rather than fixed", test_names(tests.dropped if tests else ()))


def _error_streak(finding: Finding, evidence: Sequence[Event]) -> str:
    sentence = f"{counted(finding.params['count'], 'tool call')} in a row failed"
    return f"{sentence}, the last with: {evidence[-1].error}" if evidence[-1].error else sentence


def _context_runaway(finding: Finding, evidence: Sequence[Event]) -> str:
    first, last, count = (finding.params[name] for name in ("from", "to", "count"))
    return f"The prompt grew from {first:,} to {last:,} tokens over {count} model calls with no progress"


def _limit(finding: Finding, evidence: Sequence[Event]) -> str:
    params = finding.params
    if finding.rule == "silence":
        if params.get("pattern") == "gone":
            return "The agent's process ended without finishing the run"
        return f"Nothing has been heard from the run for {counted(params['minutes'], 'minute')}"
    if finding.rule == CALL_CAP:
        return f"The task has made {counted(params['used'], 'model call')}, and its cap is {params['limit']:,}"
    if finding.rule == RATE_LIMIT:
        if finding.action == PAUSE:
            return f"The agent made {params['count']} more calls while blocked for passing {params['limit']} a minute"
        return f"The agent made {params['count']} tool calls in a minute; above {params['limit']} they are blocked"
    budget = f"{'task' if finding.rule == BUDGET else 'day'}'s budget of {dollars(params['limit'])}"
    if params.get("pattern") == "unpriced":
        model = printable(params.get("model") or "a model")
        return f"The {budget} cannot be held: {model} has no known price (for a text model, set one under `prices`)"
    if params["used"] >= params["limit"]:
        return f"The {budget} is used up: {dollars(params['used'])} has been spent"
    may = "may" if params.get("pattern") == "strict" else "is likely to"
    left = dollars(params["limit"] - params["used"])
    return f"The {budget} has {left} left, and the next model call {may} cost {dollars(params['needed'])}"


_WRITERS: dict[str, Callable[[Finding, Sequence[Event]], str]] = {
    "no_progress": _no_progress,
    "exact_repeat": _exact_repeat,
    "same_error": _same_error,
    "cyclic_loop": _cyclic_loop,
    "rereading": _rereading,
    "no_action": _no_action,
    "failing_task": _failing_task,
    "tests_removed": _tests_removed,
    "error_streak": _error_streak,
    "context_runaway": _context_runaway,
}
