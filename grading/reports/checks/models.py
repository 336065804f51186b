from django.db import models

from benchmark.studies.models import Study


class Check(models.Model):
    """A lead's own check, or their version of a built-in one, and what it can see."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="checks")
    key = models.SlugField(max_length=60)
    name = models.CharField(max_length=100)
    layers = models.JSONField(default=list, blank=True)
    criteria = models.JSONField(default=list, blank=True)  # Each as `task/key`.

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "key"], name="check_key")]
