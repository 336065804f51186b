from django.db import models
from django.db.models import F

from benchmark.artifacts.models import Revision
from benchmark.studies.models import Mode


class PictureQuerySet(models.QuerySet["Picture"]):
    def current(self) -> "PictureQuerySet":
        """Without those of a smoke test that has since been repeated or dropped."""
        return self.filter(
            revision__smoke_tests__mode=F("mode"), revision__smoke_tests__finished_at=F("tested_at")
        )


class Picture(models.Model):
    """A revision's first page in one mode, or why there is no picture of it. Only leads see it."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="pictures")
    mode = models.CharField(max_length=20, choices=Mode)
    tested_at = models.DateTimeField()  # When the smoke test that it belongs to finished.
    # Stored WebP files. With a fault there are none.
    desktop = models.CharField(max_length=64, blank=True)
    phone = models.CharField(max_length=64, blank=True)
    thumbnail = models.CharField(max_length=64, blank=True)  # The desktop's, smaller.
    lacks = models.JSONField(default=list)  # Other sites that the page wanted, and did not reach.
    fault = models.TextField(blank=True)

    objects = PictureQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["revision", "mode"], name="one_picture")]


FILES = ("desktop", "phone", "thumbnail")
CONTENT_TYPE = "image/webp"
