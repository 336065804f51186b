import secrets

from django.db import models
from django.utils import timezone

from benchmark.artifacts.models import Revision
from benchmark.studies.models import Mode


def new_key() -> str:
    """Names containers, hosts and logs, so it must say nothing about the run."""
    return secrets.token_hex(8)


class Status(models.TextChoices):
    QUEUED = "queued", "Queued"
    BUILDING = "building", "Building"
    STARTING = "starting", "Starting"
    READY = "ready", "Ready"
    BUILD_FAILED = "build-failed", "Build failed"
    START_FAILED = "start-failed", "Start failed"
    UNREACHABLE = "unreachable", "Unreachable"
    ENVIRONMENT_FAULT = "environment-fault", "Environment fault"
    STOPPED = "stopped", "Stopped"


class Launch(models.Model):
    """A revision running for one owner."""

    key = models.CharField(max_length=32, unique=True, default=new_key)
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="launches")
    owner = models.CharField(max_length=64, db_index=True)
    mode = models.CharField(max_length=20, choices=Mode)
    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED)
    diagnosis = models.TextField(blank=True)
    telling_lines = models.TextField(blank=True)
    contained = models.BooleanField(default=True)  # False: a demo app as a plain process.
    port = models.PositiveIntegerField(null=True, blank=True)  # The app's own port for its pages.
    addresses = models.JSONField(default=dict)  # Each of the app's ports, to "host:port" for us.
    mappings = models.JSONField(default=list)  # What the gateway had to adapt for this app.
    starts = models.PositiveIntegerField(default=0)  # How often it has become ready.
    used_at = models.DateTimeField(default=timezone.now)
    released_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
