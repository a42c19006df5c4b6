"""Tells which requests to a provider spend money."""

from collections.abc import Mapping
from typing import NamedTuple

from headway.spend.requests import Request, describe_request

# Each is the last word of a path, in lower case.
_GENERATION = (
    *("completions", "responses", "compact", "messages", "generatecontent", "streamgeneratecontent", "interactions"),
    *("rawpredict", "streamrawpredict", "invoke", "invoke-with-response-stream"),  # Anthropic on Vertex and Bedrock
)
_EMBEDDING = ("embeddings", "embedcontent", "batchembedcontents")
_OTHER_SPENDING = (
    *("generations", "edits", "variations", "speech", "transcriptions", "translations", "decisions"),
    *("videos", "extensions", "remix", "batches", "batchpredictionjobs", "jobs", "tuningjobs", "tunedmodels"),
    *("run", "runs", "submit_tool_outputs", "sessions", "events", "invocations", "executions", "deployments"),
    *("dreams", "containers", "cachedcontents", "calls", "resume", "unpause"),
)
# These name a model, and still cost nothing.
_FREE = (
    *("count_tokens", "count-tokens", "input_tokens", "counttokens", "computetokens", "fetchpredictoperation"),
    *("cancel", "moderations", "assistants", "agents"),
)


class Spending(NamedTuple):
    request: Request
    is_metered: bool  # its reply tells what it cost


def spending_of(method: str, path: str, body: Mapping[str, object]) -> Spending | None:
    """None for a request that is free: one that reads, cancels, deletes, uploads or counts tokens."""
    path = path.partition("?")[0].strip("/")
    folders = path.split("/")
    named, _, word = folders[-1].rpartition(":")
    word = word.lower()
    is_thread_note = word == "messages" and "threads" in folders
    is_setting = "assistants" in folders or (folders[-2:-1] == ["agents"] and word not in _OTHER_SPENDING)
    if method.upper() != "POST" or word in _FREE or named in _FREE or is_thread_note or is_setting:
        return None
    if word.startswith("invoke"):
        named = path.partition("model/")[2].rpartition("/")[0]
    elif folders[-2:-1] not in (["models"], ["tunedModels"], ["endpoints"]):
        named = ""
    request = describe_request(body, named)
    if word in _EMBEDDING:
        return Spending(request._replace(max_output_tokens=0), True)
    # Work in the background is billed after its request has been answered.
    if word in _GENERATION and (body.get("stream") or not body.get("background")):
        return Spending(request, True)
    if request.model or word in _OTHER_SPENDING:
        return Spending(request._replace(model=f"{request.model} ({word})" if request.model else word), False)
    return None
