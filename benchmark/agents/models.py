from django.db import models

from benchmark.studies.models import Run


class Sent(models.Model):
    """What a turn's calls asked of the provider, as the key proxy saw them. For leads only.

    Calls that were alike share a row.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="sent")
    owner = models.CharField(max_length=64, blank=True)  # Blank: the first delivery.
    turn = models.PositiveIntegerField(default=0)  # 0, or the number of its correction.
    model = models.CharField(max_length=200)
    effort = models.CharField(max_length=60, blank=True)  # Blank: none was sent.
    tools = models.JSONField(default=list, blank=True)
    calls = models.PositiveIntegerField(default=1)
    # The agent's own conversation, and not a subagent's or a call for a title or a summary.
    main = models.BooleanField(default=True)

    class Meta:
        ordering = ["id"]
