from django.db import models

from benchmark.studies.models import Level, Run


class ContradictionQuerySet(models.QuerySet["Contradiction"]):
    def current(self) -> "ContradictionQuerySet":
        """After a change to many runs' levels, it takes a moment to check them all again."""
        return self.filter(run__levels__level=models.F("level"))

    def unsettled(self) -> "ContradictionQuerySet":
        return self.current().filter(kept_because="")


class Contradiction(models.Model):
    """A run's level that its traffic or a transcript shows was not what ran."""

    class Source(models.TextChoices):
        TRAFFIC = "traffic", "the calls to the provider"
        TRANSCRIPT = "transcript", "a transcript"

    run = models.ForeignKey(Run, models.CASCADE, related_name="contradictions")
    level = models.ForeignKey(Level, models.CASCADE, related_name="+")
    ran = models.CharField(max_length=200)  # What ran in its place.
    source = models.CharField(max_length=20, choices=Source)
    kept_because = models.TextField(blank=True)  # Why a lead says that the level stands.

    objects = ContradictionQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "level"], name="one_contradiction")]
