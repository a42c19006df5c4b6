"""Walks all the browser's routes. A new route with an object in its address must be given one in `objects_of`."""

import pytest
from dashboard_pages import add_paused_run
from django.apps import apps
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse
from django.utils import timezone
from sync_items import override

from headway.server.accounts.models import User, Workspace

# A secret in the address or a header stands in for a membership.
BY_SECRET = {"accounts:join": ("a-secret",), "accounts:new-password": (1, "a-token"), "alerts:cron": ()}
PUBLIC = {"accounts:signup", "accounts:login", "accounts:logout", "accounts:reset", "dashboard:quickstart"}
SECRET = "zanzibar"  # it is in the name of each thing that the other workspace has


def routes():
    """The name of each, and whether its address names an object."""
    for included in get_resolver().url_patterns:
        if not str(included.pattern).startswith("api/"):
            assert isinstance(included, URLResolver)
            for route in included.url_patterns:
                yield f"{included.namespace}:{route.name}", bool(route.pattern.converters)


def objects_of(workspace, api, word):
    run = add_paused_run(api, word, agent=word, overrides=[override(preview=word)])
    run.missed_loops.create(note=word, reported_by=word)
    member = workspace.memberships.create(user=User.objects.create_user(f"{word}@example.com"))
    invited = workspace.invitations.create(email=f"{word}2@example.com", digest=word, expires_at=timezone.now())
    channel = workspace.channels.create(kind="email", address=f"{word}@example.com", name=word)
    return {
        **{f"dashboard:{name}": run for name in ("run", "report", "pause", "resume", "stop", "missed_loop")},
        "dashboard:override": run.overrides.get(),
        "dashboard:feedback": run.findings.get(),
        "accounts:revoke-key": workspace.keys.create(name=word, digest=word),
        "accounts:set-role": member,
        "accounts:remove-member": member,
        "accounts:withdraw": invited,
        "accounts:switch": workspace,
        "alerts:test": channel,
        "alerts:remove": channel,
    }


def addresses(objects):
    return {
        name: reverse(name, args=BY_SECRET.get(name) or ([objects[name].pk] if has_object else []))
        for name, has_object in routes()
    }


def everything_stored():
    models = (model for model in apps.get_models() if model.__name__ not in ("Session", "RateCounter"))
    return [list(model.objects.values_list()) for model in models]


@pytest.fixture
def ours(workspace, agent):
    return addresses(objects_of(workspace, agent, "ours"))


def test_another_workspaces_objects_are_not_found(web, ours, api_for):
    other = Workspace.objects.create(name=SECRET)
    objects = objects_of(other, api_for(other, "agent"), SECRET)
    theirs, before = addresses(objects), everything_stored()
    fields = {"answer": "approve", "feedback": "wrong", "role": "owner"}
    for name in objects:
        assert {web.get(theirs[name]).status_code, web.post(theirs[name], fields).status_code} == {404, 405}, name
    assert everything_stored() == before
    for name, address in ours.items():
        assert SECRET not in web.get(address).content.decode(), name
    # The same requests do find our own, so it was the workspace that hid the others.
    for name in sorted(objects, key=lambda name: ("remove" in name, "member" in name)):
        assert 404 not in {web.get(ours[name]).status_code, web.post(ours[name], fields).status_code}, name


def test_every_post_needs_a_csrf_token_and_no_get_changes_anything(user, ours):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(user)
    before = everything_stored()
    for name, address in ours.items():
        assert browser.get(address).status_code < 500, name
        if name != "alerts:cron":  # it takes no cookie
            assert b"The form was out of date" in browser.post(address).content, name
    assert everything_stored() == before


def test_a_visitor_is_sent_to_log_in_from_all_but_the_public_pages(ours):
    for name in ours.keys() - PUBLIC - BY_SECRET.keys():
        answers = [each for each in (Client().get(ours[name]), Client().post(ours[name])) if each.status_code != 405]
        assert {each["Location"].partition("?")[0] for each in answers} == {"/login"}, name
    assert b"HEADWAY_URL=http://localhost:8000" in Client().get("/docs/quickstart").content
