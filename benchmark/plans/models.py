from django.db import models

from benchmark.studies.models import Run, Study, Task

DEFAULT_CONCURRENCY = 2


class Plan(models.Model):
    """Runs that an agent is to make, in an order fixed beforehand."""

    class State(models.TextChoices):
        NEW = "new", "Not started"
        RUNNING = "running", "Running"
        PAUSED = "paused", "Paused"
        STOPPED = "stopped", "Stopped"
        FINISHED = "finished", "Finished"

    study = models.ForeignKey(Study, models.CASCADE, related_name="plans")
    task = models.ForeignKey(Task, models.CASCADE, related_name="plans")
    name = models.SlugField(max_length=60, allow_unicode=True)
    source = models.TextField()  # The plan file, as the lead wrote it.
    definition = models.JSONField()  # What it says: a `Definition`.
    state = models.CharField(max_length=10, choices=State, default=State.NEW)
    stopped_because = models.TextField(blank=True)
    faults_in_a_row = models.PositiveIntegerField(default=0)
    concurrency = models.PositiveSmallIntegerField(default=DEFAULT_CONCURRENCY)
    max_cost = models.FloatField(null=True, blank=True)
    # What the lead counts against the cap for each attempt whose cost is unknown.
    unknown_cost = models.FloatField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="plan_name")]


class Cell(models.Model):
    """One combination of levels, and the configuration that it comes to."""

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="cells")
    number = models.PositiveIntegerField()
    levels = models.JSONField()  # Pairs of factor and level, since not all databases keep order.
    agent = models.CharField(max_length=60)
    settings = models.JSONField()
    prompt = models.TextField()
    # What its program sent to the stub since the plan was last started: a `Rehearsal`.
    rehearsal = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["number"]


class PlannedRun(models.Model):
    """A place in a plan's random order. A run that has one had its levels randomised."""

    class State(models.TextChoices):
        WAITING = "waiting", "Waiting"
        UNDER_WAY = "under-way", "Under way"
        DELIVERED = "delivered", "Delivered"
        FAULT = "fault", "Fault"

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="planned_runs")
    cell = models.ForeignKey(Cell, models.CASCADE, related_name="+")
    position = models.PositiveIntegerField()
    replicate = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    faults = models.PositiveSmallIntegerField(default=0)  # Since the lead last asked for it.
    fault = models.TextField(blank=True)
    run = models.OneToOneField(Run, models.RESTRICT, null=True, blank=True, related_name="planned")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["plan", "position"], name="plan_position")]


class Attempt(models.Model):
    """One call of the agent. It costs money whether or not a run comes of it."""

    planned = models.ForeignKey(PlannedRun, models.CASCADE, related_name="attempts")
    allowance = models.FloatField(null=True, blank=True)  # Its share of the cap.
    cost = models.FloatField(null=True, blank=True)
    delivered = models.BooleanField(default=False)
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
