"""Who may see a page, and which workspace it is about."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render

from headway.server.accounts.models import OWNER, Membership, User, Workspace
from headway.server.runs.models import Run

_View = Callable[..., HttpResponseBase]


class MemberRequest(HttpRequest):
    """What a view under `member_required` is given. Reach every object through `workspace`."""

    user: User
    workspace: Workspace
    membership: Membership


def member_required(view: _View) -> _View:
    """The workspace is the one whose key is in `session["workspace"]`, or else the first that the user joined."""

    @wraps(view)
    def checked(request: MemberRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")
        if not enter_workspace(request):
            advice = "Ask an owner of a workspace to invite you."
            return problem(request, 403, "You are not in any workspace", advice)
        return view(request, *args, **kwargs)

    return checked


def owner_required(view: _View) -> _View:
    @member_required
    @wraps(view)
    def checked(request: MemberRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if request.membership.role != OWNER:
            return problem(request, 403, "Only an owner can do that", "Ask an owner of this workspace.")
        return view(request, *args, **kwargs)

    return checked


def enter_workspace(request: MemberRequest) -> bool:
    """Sets `workspace` and `membership`, if the visitor is a member of any."""
    if not request.user.is_authenticated:
        return False
    memberships = request.user.memberships.select_related("workspace").order_by("pk")
    chosen = request.session.get("workspace")
    membership = (chosen and memberships.filter(workspace=chosen).first()) or memberships.first()
    if membership:
        request.membership, request.workspace = membership, membership.workspace
    return membership is not None


def our_runs(request: MemberRequest) -> QuerySet[Run]:
    """Those of all the user's workspaces, since an alert's link or an open tab may be about any of them."""
    return Run.objects.filter(workspace__memberships__user=request.user)


def problem(request: HttpRequest, status: int, heading: str, advice: str) -> HttpResponseBase:
    return render(request, "dashboard/problem.html", {"heading": heading, "advice": advice}, status=status)
