"""Pages that keep themselves fresh. dashboard.js asks for the page again, and swaps the parts marked `data-live`."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def shown_version(request: HttpRequest) -> str | None:
    """The version that the browser already shows, or None if this is not a refresh."""
    return request.headers.get("X-Shown-Version")


def render_live(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    # A refresh must not use up a message that is meant for the next whole page.
    return render(request, template, context if shown_version(request) is None else context | {"messages": ()})
