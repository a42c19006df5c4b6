import time

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Channel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=10)),
                ("address", models.TextField()),
                ("name", models.TextField()),
                ("claimed_until", models.FloatField(default=0)),
                ("rests_until", models.FloatField(default=0)),
                ("retry_at", models.FloatField(default=0)),
                ("failures", models.IntegerField(default=0)),
                ("error", models.TextField(default="")),
                ("sent_at", models.FloatField(null=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="channels", to="accounts.workspace"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=20)),
                ("rule", models.TextField(default="")),
                ("at", models.FloatField(default=time.time)),
                ("due_at", models.FloatField(default=time.time)),
                ("state", models.CharField(default="pending", max_length=10)),
                ("attempts", models.IntegerField(default=0)),
                ("error", models.TextField(default="")),
                (
                    "finding",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="alerts", to="runs.finding"
                    ),
                ),
                (
                    "override",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="runs.overriderequest",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="alerts", to="runs.run"
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="alerts", to="alerts.channel"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("state", "pending")), fields=["channel", "due_at"], name="unsent_alerts"
                    )
                ],
            },
        ),
    ]
