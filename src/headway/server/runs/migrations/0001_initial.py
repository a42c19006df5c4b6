import time

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.BigIntegerField(null=True)),
                ("rule", models.TextField()),
                ("action", models.TextField()),
                ("step", models.BigIntegerField()),
                ("evidence", models.JSONField()),
                ("params", models.JSONField()),
                ("enforced", models.BooleanField()),
                ("spent", models.BigIntegerField()),
                ("at", models.FloatField()),
                ("feedback", models.TextField(default="")),
                ("feedback_by", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.TextField()),
                ("local_id", models.TextField()),
                ("awaited_parent", models.TextField(db_index=True, null=True)),
                ("title", models.TextField()),
                ("agent", models.TextField(default="")),
                ("project", models.TextField(default="")),
                ("mode", models.TextField(default="observe")),
                ("settings", models.JSONField(default=dict)),
                ("state", models.TextField(default="running")),
                ("reason", models.TextField(default="")),
                ("halted_for", models.TextField(default="")),
                ("held", models.TextField(default="")),
                ("outcome", models.TextField(null=True)),
                ("waiting", models.BooleanField(default=False)),
                ("message", models.TextField(default="")),
                ("started_at", models.FloatField()),
                ("last_at", models.FloatField()),
                ("heard_at", models.FloatField(default=time.time)),
                ("resumed_at", models.FloatField(default=0)),
                ("row_seq", models.BigIntegerField(default=0)),
                ("last_seq", models.BigIntegerField(default=0)),
                ("steps", models.BigIntegerField(default=0)),
                ("tool_calls", models.BigIntegerField(default=0)),
                ("model_calls", models.BigIntegerField(default=0)),
                ("errors", models.BigIntegerField(default=0)),
                ("blocked", models.BigIntegerField(default=0)),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("cost", models.BigIntegerField(default=0)),
                ("unpriced_calls", models.BigIntegerField(default=0)),
                ("estimated_calls", models.BigIntegerField(default=0)),
                ("stuck_cost", models.BigIntegerField(default=0)),
                ("stuck_until", models.BigIntegerField(default=0)),
                ("sparkline", models.JSONField(default=dict)),
                ("worst_action", models.TextField(default="")),
                ("open_overrides", models.IntegerField(default=0)),
                ("attention", models.SmallIntegerField(default=0)),
                (
                    "finding",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="runs.finding"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Journal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.TextField()),
                ("last_command", models.BigIntegerField(default=0)),
                ("seen_at", models.FloatField(default=time.time)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="journals",
                        to="accounts.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="snapshot",
                        serialize=False,
                        to="runs.run",
                    ),
                ),
                ("state", models.TextField()),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="journal",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="runs",
                to="runs.journal",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="parent",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="children", to="runs.run"
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="workspace",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="runs",
                to="accounts.workspace",
            ),
        ),
        migrations.CreateModel(
            name="OverrideRequest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.TextField()),
                ("rule", models.TextField()),
                ("preview", models.TextField(default="")),
                ("at", models.FloatField()),
                ("state", models.TextField(default="waiting")),
                ("decided_by", models.TextField(default="")),
                ("decided_at", models.FloatField(null=True)),
                ("review_at", models.FloatField(db_index=True, null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="overrides",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="finding",
            name="run",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="findings", to="runs.run"
            ),
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "run", "seq", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("seq", models.BigIntegerField()),
                ("cost", models.BigIntegerField()),
                ("stuck", models.BooleanField(db_default=False)),
                ("record", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Command",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.BigIntegerField(default=0)),
                ("kind", models.TextField()),
                ("message", models.TextField(default="")),
                ("budget", models.BigIntegerField(default=0)),
                ("calls", models.BigIntegerField(default=0)),
                ("code", models.TextField(default="")),
                ("asked_by", models.TextField()),
                ("asked_at", models.FloatField(default=time.time)),
                ("state", models.TextField(default="pending")),
                ("detail", models.TextField(default="")),
                ("answered_at", models.FloatField(null=True)),
                (
                    "journal",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="commands",
                        to="runs.journal",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="commands", to="runs.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SpendDay",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("cost", models.BigIntegerField(default=0)),
                ("stuck_cost", models.BigIntegerField(default=0)),
                ("added_budget", models.BigIntegerField(default=0)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="days",
                        to="accounts.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.TextField()),
                ("key", models.TextField(null=True)),
                ("title", models.TextField()),
                ("settings", models.JSONField(default=dict)),
                ("budget", models.BigIntegerField(null=True)),
                ("max_calls", models.BigIntegerField(null=True)),
                ("added_budget", models.BigIntegerField(default=0)),
                ("added_calls", models.BigIntegerField(default=0)),
                ("cost", models.BigIntegerField(default=0)),
                ("model_calls", models.BigIntegerField(default=0)),
                ("created_at", models.FloatField(default=time.time)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="accounts.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Share",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cost", models.BigIntegerField(default=0)),
                ("calls", models.BigIntegerField(default=0)),
                ("cost_in_events", models.BigIntegerField(default=0)),
                ("calls_in_events", models.BigIntegerField(default=0)),
                ("settled_at", models.FloatField(db_index=True, default=0)),
                ("told_budget", models.BigIntegerField(db_default=0)),
                ("told_calls", models.BigIntegerField(db_default=0)),
                (
                    "journal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="shares", to="runs.journal"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shares",
                        to="runs.task",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="task",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="runs.task"),
        ),
        migrations.CreateModel(
            name="Reservation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.TextField()),
                ("amount", models.BigIntegerField()),
                ("caller", models.TextField(default="")),
                ("expires_at", models.FloatField()),
                (
                    "journal",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reservations",
                        to="runs.journal",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="reservations", to="runs.task"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="journal",
            constraint=models.UniqueConstraint(fields=("workspace", "uid"), name="one_journal"),
        ),
        migrations.AddConstraint(
            model_name="overriderequest",
            constraint=models.UniqueConstraint(fields=("run", "code"), name="one_override_request"),
        ),
        migrations.AddConstraint(
            model_name="finding",
            constraint=models.UniqueConstraint(fields=("run", "number"), name="one_finding"),
        ),
        migrations.AddConstraint(
            model_name="command",
            constraint=models.UniqueConstraint(fields=("journal", "number"), name="one_command"),
        ),
        migrations.AddConstraint(
            model_name="spendday",
            constraint=models.UniqueConstraint(fields=("workspace", "day"), name="one_day"),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(fields=("workspace", "uid"), name="one_task"),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(fields=("workspace", "key"), name="one_task_for_a_key"),
        ),
        migrations.AddConstraint(
            model_name="share",
            constraint=models.UniqueConstraint(fields=("task", "journal"), name="one_share"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["workspace", "-attention", "-last_at", "-id"], name="neediest_runs"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["workspace", "local_id"], name="runs_by_local_id"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["workspace", "-id"], name="newest_runs"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("workspace", "uid"), name="one_run"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("journal", "local_id"), name="one_run_in_a_journal"),
        ),
        migrations.AddConstraint(
            model_name="reservation",
            constraint=models.UniqueConstraint(fields=("journal", "uid"), name="one_reservation"),
        ),
    ]
