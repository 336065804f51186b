from django.db import models
from django.db.models import Case, F, When
from django.utils import timezone

from benchmark.artifacts.models import Revision
from benchmark.sandbox.models import new_key
from benchmark.studies.models import Criterion, Mode, Task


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


class Probe(models.Model):
    """What tries a task's criteria in a browser, before a grader arrives."""

    class Kind(models.TextChoices):
        SCRIPT = "script", "Script"
        AGENT = "agent", "Agent"
        OUTSIDE = "outside", "Outside findings"

    task = models.ForeignKey(Task, models.CASCADE, related_name="probes")
    name = models.SlugField(max_length=60)
    kind = models.CharField(max_length=10, choices=Kind)
    script = models.TextField(blank=True)
    agent = models.CharField(max_length=60, blank=True)
    agent_settings = models.JSONField(default=dict, blank=True)
    most_seconds = models.PositiveIntegerField(default=300)  # For one revision.
    most_cost = models.FloatField(null=True, blank=True)  # An agent's, for all revisions together.
    spent = models.FloatField(default=0)  # Also on findings that have since been replaced.
    # Graders see one probe's findings. A task's other probes are only measured.
    shown = models.BooleanField(default=False)
    paused = models.BooleanField(default=False)  # New revisions are not probed unasked.
    # Both move when its script or its agent changes.
    version = models.PositiveIntegerField(default=1)
    changed_at = models.DateTimeField(default=timezone.now)
    # Criteria that have changed under it. Graders see no findings for them until a lead says so.
    outdated_for = models.ManyToManyField(Criterion, blank=True, related_name="+")

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["task", "name"], name="probe_name"),
            models.UniqueConstraint(
                fields=["task"], condition=models.Q(shown=True), name="one_probe_shown"
            ),
        ]


class Probing(models.Model):
    """One probe's work on one revision."""

    class Status(models.TextChoices):
        QUEUED = "queued", "Queued"
        RUNNING = "running", "Running"
        DONE = "done", "Done"
        NOT_STARTED = "not-started", "The app did not start"
        PROBE_FAULT = "probe-fault", "Probe fault"
        ENVIRONMENT_FAULT = "environment-fault", "Environment fault"

    probe = models.ForeignKey(Probe, models.CASCADE, related_name="probings")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="probings")
    key = models.CharField(max_length=32, unique=True, default=new_key)
    # A lead's try of a script that may be unsaved. No grader, figure or export has its findings.
    trial = models.BooleanField(default=False)
    trial_script = models.TextField(blank=True)
    version = models.PositiveIntegerField(default=1)  # The probe's, when the findings were made.
    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED)
    # While it is repeated: the status before, to which it goes back if that is stopped.
    ended_as = models.CharField(max_length=20, choices=Status, default=Status.DONE)
    mode = models.CharField(max_length=20, choices=Mode, blank=True)
    criteria_done = models.PositiveIntegerField(default=0)  # While it runs.
    # Goes up with each request, so that work on an earlier one knows to give way.
    turn = models.PositiveIntegerField(default=0)
    # For leads only: why there is a fault, and what the script or the agent printed.
    fault = models.TextField(blank=True)
    log = models.TextField(blank=True)
    seconds = models.FloatField(null=True, blank=True)
    cost = models.FloatField(null=True, blank=True)  # An agent's. Never part of the run's.
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["probe", "revision", "trial"], name="one_probing")
        ]


UNFINISHED = (Probing.Status.QUEUED, Probing.Status.RUNNING)
# The status that goes with a probing's findings, also while it is being repeated.
LAST_STATUS = Case(
    When(status__in=UNFINISHED, finished_at__isnull=False, then=F("ended_as")), default=F("status")
)


class Result(models.TextChoices):
    WORKS = "works", "Works"
    FAILS = "fails", "Fails"
    UNKNOWN = "unknown", "Unknown"


class Finding(models.Model):
    """What a probe saw of one criterion. It is never a mark."""

    probing = models.ForeignKey(Probing, models.CASCADE, related_name="findings", db_index=False)
    criterion = models.ForeignKey(Criterion, models.CASCADE, related_name="findings")
    result = models.CharField(max_length=10, choices=Result)
    why = models.TextField(blank=True)  # Not masked.

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["probing", "criterion"], name="one_finding")]


class EvidenceKind(models.TextChoices):
    PICTURE = "picture", "Picture"
    STEP = "step", "Step"
    CONSOLE = "console", "Console error"
    REQUEST = "request", "Failed request"
    DOWNLOAD = "download", "Download"


class FindingEvidence(models.Model):
    """One thing that a probe recorded for a finding. The app may have lied."""

    finding = models.ForeignKey(Finding, models.CASCADE, related_name="evidence")
    pane = models.PositiveSmallIntegerField(default=0)  # 1 or 2. 0: the whole app, as in a restart.
    kind = models.CharField(max_length=10, choices=EvidenceKind)
    text = models.TextField()  # In words, and not masked. A picture's says when it was taken.
    blob = models.CharField(max_length=64, blank=True)  # A picture, or a download's text.
    content_type = models.CharField(max_length=40, blank=True)

    class Meta:
        ordering = ["id"]
