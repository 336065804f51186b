from django.db import models

from benchmark.studies.models import Run, Study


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


class Price(models.Model):
    """A lead's own price for a model, in US dollars per million tokens."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="prices")
    model = models.CharField(max_length=200)
    input = models.FloatField()
    output = models.FloatField()
    cache_read = models.FloatField(null=True, blank=True)  # None: the price of input.
    cache_write = models.FloatField(null=True, blank=True)

    class Meta:
        ordering = ["model"]
        constraints = [models.UniqueConstraint(fields=["study", "model"], name="one_price")]
