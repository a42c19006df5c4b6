from django.apps import AppConfig
from django.db.models.signals import pre_delete

from headway.server import hooks


class AlertsConfig(AppConfig):
    name = "headway.server.alerts"

    def ready(self) -> None:
        from headway.server.accounts.models import Membership
        from headway.server.alerts import outbox, worker
        from headway.server.runs.models import Finding

        hooks.stored.connect(outbox.on_finding, Finding)
        hooks.serving.connect(worker.start)
        pre_delete.connect(outbox.on_member_gone, Membership)
