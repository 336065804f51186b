from django.db import models

from benchmark.sandbox.models import Launch


class Pane(models.Model):
    """One view of a launch. It has its own origin, so two panes are two people to the app."""

    launch = models.ForeignKey(Launch, models.CASCADE, related_name="panes")
    number = models.PositiveSmallIntegerField()
    resets = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["launch", "number"], name="one_pane")]

    @property
    def label(self) -> str:
        """Its subdomain. A reset changes it: nothing else drops cookies on every path at once."""
        label = f"{self.launch.key}-{self.number}"
        return f"{label}-{self.resets}" if self.resets else label


class Visit(models.Model):
    """A sign-in's use of a pane. Tickets name this row, since a session's key must not travel."""

    pane = models.ForeignKey(Pane, models.CASCADE, related_name="visits")
    session = models.ForeignKey("sessions.Session", models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pane", "session"], name="one_visit")]
