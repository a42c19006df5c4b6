"""Lets a link to a run, such as an alert's, work for a person who is in several workspaces."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from headway.server.dashboard.live import shown_version

_Handler = Callable[[HttpRequest], HttpResponse]


def follow_run_links(handle: _Handler) -> _Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response, route = handle(request), request.resolver_match
        if response.status_code != 404 or route is None or route.view_name != "dashboard:run":
            return response
        # A page that refreshes itself in another tab must not switch back.
        if not request.user.is_authenticated or shown_version(request) is not None:
            return response
        membership = request.user.memberships.filter(workspace__runs__pk=route.kwargs["pk"]).first()
        if membership is None or membership.workspace_id == request.session.get("workspace"):
            return response
        request.session["workspace"] = membership.workspace_id
        messages.info(request, f"You have switched to {membership.workspace.name}, where this run is.")
        return HttpResponseRedirect(request.get_full_path())

    return middleware
