"""What people say that the rules missed. What they say of a finding is kept on the finding."""

import time

from django.db import models

from headway.server.runs.models import Run

FEEDBACK = {"useful": "Useful", "too_early": "Too early", "wrong": "Wrong"}


class MissedLoop(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="missed_loops")
    step = models.BigIntegerField(null=True)  # about where it began
    note = models.TextField(default="")
    reported_by = models.TextField()
    reported_at = models.FloatField(default=time.time)
