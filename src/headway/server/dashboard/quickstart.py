"""The quickstart, which anyone may read."""

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from headway.server.dashboard.access import MemberRequest, enter_workspace


@require_safe
def quickstart(request: MemberRequest) -> HttpResponse:
    enter_workspace(request)
    context = {"public_url": settings.PUBLIC_URL, "is_local": settings.IS_LOCAL, "is_signup_open": settings.SIGNUP_OPEN}
    return render(request, "dashboard/quickstart.html", context)
