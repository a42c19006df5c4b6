"""Google's genai client. Most calls go through its API client, which may use any of three HTTP libraries;
`interactions` and newer services use its httpx clients directly."""

import sys
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from headway.sdk.providers.calls import Call, Meter, outgoing
from headway.sdk.providers.clients import Escape, reveal_pauses
from headway.sdk.providers.http import View, metered_http, original, require
from headway.sdk.providers.streams import AsyncStream, SyncStream

_REQUESTS = ("request", "request_streamed", "async_request", "async_request_streamed")
_HTTP_CLIENTS = ("_httpx_client", "_async_httpx_client")


def wrap(client: Any, meter: Meter) -> Any:
    """A second client, or a second `client.aio`, over the same connections."""
    is_aio = hasattr(client, "aclose")
    require(client, "google-genai", *(f"_api_client.{name}" for name in _REQUESTS))
    require(client, "google-genai", *(f"_api_client.{name}.send" for name in _HTTP_CLIENTS))
    require(client, "google-genai", "aclose" if is_aio else "_get_api_client")
    api = original(client._api_client)
    base: Any = next(kind for kind in reversed(type(client).__mro__) if hasattr(kind, "models"))
    # Before release 2, `interactions` retries whatever is raised under it, as OpenAI's client does.
    retries_pauses = hasattr(sys.modules[base.__module__], "GeminiNextGenAPIClient")
    https = {
        name: metered_http(getattr(api, name), meter, Escape if retries_pauses else None) for name in _HTTP_CLIENTS
    }
    requests = _Requests(api, meter)
    # A client closes its connections when it is collected, so the view keeps the first one alive.
    owner = getattr(client._api_client, "_owner", client)
    view = View(api, _owner=owner, **https, **{name: getattr(requests, name) for name in _REQUESTS})

    made: Any = object.__new__(_borrowing(client.__class__))
    vars(made).update(vars(client))
    if is_aio:
        base.__init__(made, view)
    else:
        made._get_api_client = lambda **_: view
        base.__init__(made, debug_config=client._debug_config)
        made.aio.__class__ = _borrowing(made.aio.__class__)
    if retries_pauses:
        for each in (made,) if is_aio else (made, made.aio):
            reveal_pauses(each._nextgen_client)
    return made


@cache
def _borrowing(kind: type) -> type:
    """The same class, but that being collected does not close connections which others share."""
    if not hasattr(kind, "__del__") or hasattr(kind, "_borrows"):
        return kind
    return type(kind.__name__, (kind,), {"__del__": lambda _: None, "__module__": kind.__module__, "_borrows": True})


class _Requests:
    """The API client's four ways to send. Automatic function calling and continuation use one for each round."""

    def __init__(self, api: Any, meter: Meter) -> None:
        self._api, self._meter = api, meter

    def request(self, http_method: str, path: str, request_dict: Any, *args: Any, **kwargs: Any) -> Any:
        send = partial(self._api.request, http_method, path, request_dict, *args, **kwargs)
        if (sending := outgoing(http_method, path, request_dict or {})) is None:
            return send()
        with self._meter.begin(sending) as call:
            return _whole(call, send())

    async def async_request(self, http_method: str, path: str, request_dict: Any, *args: Any, **kwargs: Any) -> Any:
        send = partial(self._api.async_request, http_method, path, request_dict, *args, **kwargs)
        if (sending := outgoing(http_method, path, request_dict or {})) is None:
            return await send()
        with await self._meter.begin_async(sending) as call:
            return _whole(call, await send())

    def request_streamed(
        self, http_method: str, path: str, request_dict: Any, *args: Any, **kwargs: Any
    ) -> Iterator[Any]:
        # A generator, as the original is: nothing is sent or reserved until it is read.
        send = partial(self._api.request_streamed, http_method, path, request_dict, *args, **kwargs)
        if (sending := outgoing(http_method, path, request_dict or {})) is None:
            yield from send()
            return
        with self._meter.begin(sending) as call:
            stream = SyncStream(call, send(), partial(_chunk, call))
        yield from stream.chunks()

    async def async_request_streamed(
        self, http_method: str, path: str, request_dict: Any, *args: Any, **kwargs: Any
    ) -> Any:
        send = partial(self._api.async_request_streamed, http_method, path, request_dict, *args, **kwargs)
        if (sending := outgoing(http_method, path, request_dict or {})) is None:
            return await send()
        with await self._meter.begin_async(sending) as call:
            return AsyncStream(call, await send(), partial(_chunk, call)).chunks()


def _whole(call: Call, response: Any) -> Any:
    call.feed_body(_bytes(response))
    call.end()
    return response


def _chunk(call: Call, response: Any) -> Any:
    if response is not None:
        call.feed_events(b"data: %s\n\n" % _bytes(response))
    return response


def _bytes(response: Any) -> bytes:
    body = response.body or b""
    return body.encode(errors="replace") if isinstance(body, str) else bytes(body)
