from django.db import models

from benchmark.studies.models import Run


class Transcript(models.Model):
    """An agent's record of its work, kept byte for byte. For leads only."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="transcripts")
    owner = models.CharField(max_length=64, blank=True)  # Blank: it came with the run.
    name = models.CharField(max_length=255)
    blob = models.CharField(max_length=64)
    size = models.BigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
