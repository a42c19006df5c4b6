"""A workspace's policy: the settings that reach all its agents."""

from collections.abc import Mapping
from typing import Any

from django.db.models import F

from headway.core.errors import InputError
from headway.core.settings import check_settings
from headway.server.accounts.models import Workspace

# These name commands, paths and retention on an agent's machine, which the service has no say in.
LOCAL_ONLY = ("notify.", "audit.path", "trusted_projects", "keep_days")


def check_policy(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Nested or dotted settings, checked and under dotted names."""
    checked = check_settings(settings)
    for name in checked:
        if name.startswith(LOCAL_ONLY):
            raise InputError(f"{name} is set on each machine, not for a workspace")
    return checked


def set_policy(workspace: Workspace, settings: Mapping[str, Any], by: str) -> None:
    """Replace the whole policy."""
    Workspace.objects.filter(pk=workspace.pk).update(
        policy=check_policy(settings), policy_version=F("policy_version") + 1, policy_set_by=by
    )
    workspace.refresh_from_db()
