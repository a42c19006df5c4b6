import time

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="MissedLoop",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.BigIntegerField(null=True)),
                ("note", models.TextField(default="")),
                ("reported_by", models.TextField()),
                ("reported_at", models.FloatField(default=time.time)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="missed_loops", to="runs.run"
                    ),
                ),
            ],
        ),
    ]
