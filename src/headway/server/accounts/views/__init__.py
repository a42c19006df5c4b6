"""The pages about people, workspaces and keys."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from headway.server.accounts import throttle


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def page(request: HttpRequest, name: str, wait: int = 0, status: int = 200, **context: Any) -> HttpResponse:
    """With `wait`, the page says that there were too many attempts."""
    if not wait:
        return render(request, f"accounts/{name}.html", context, status=status)
    messages.error(request, throttle.sentence(wait))
    response = render(request, f"accounts/{name}.html", context, status=429)
    response["Retry-After"] = wait
    return response
