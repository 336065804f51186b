import secrets
from collections.abc import Sequence

from django.db import models
from django.db.models.functions import Lower

from benchmark.studies.scales import Scale, default_outcomes
from benchmark.studies.spend import Spend


def new_seed() -> int:
    return secrets.randbelow(2**31)


def new_uid() -> str:
    """An id that goes with its row into a bundle, so that exports say the same everywhere."""
    return secrets.token_hex(6)


class Mode(models.TextChoices):
    """How a revision is launched."""

    CONTAINER = "container", "Container"
    DEV = "dev", "Dev"


class Route(models.TextChoices):
    """How a correction reaches the agent."""

    RECORDED = "recorded", "Recorded"
    RELAY = "relay", "Relay"
    AUTOMATIC = "automatic", "Automatic"


class Availability(models.TextChoices):
    """Whether graders are given a run. Either way, it is in the figures."""

    OPEN = "open", "Open"
    CLOSED = "closed", "Closed"


class Study(models.Model):
    slug = models.SlugField(unique=True, max_length=60)
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    simulated = models.BooleanField(default=False)
    measure = models.CharField(max_length=120, blank=True)  # The main one. Blank: the scales say.
    route = models.CharField(max_length=20, choices=Route, default=Route.RECORDED)
    graders_per_run = models.PositiveSmallIntegerField(default=1)
    double_percent = models.PositiveSmallIntegerField(default=0)  # Of runs, for a second grader.
    second_graders_correct = models.BooleanField(default=True)
    claim_hours = models.PositiveSmallIntegerField(default=24)  # Idle longer, others may take it.
    show_agent_reply = models.BooleanField(default=False)
    records_evidence = models.BooleanField(default=True)
    withheld_percent = models.PositiveSmallIntegerField(default=20)  # Of runs: no findings shown.
    guess_factor = models.ForeignKey(
        "Factor", models.SET_NULL, null=True, blank=True, related_name="+"
    )
    outbound_network = models.BooleanField(default=False)
    checklist_done = models.BooleanField(default=False)  # A lead has read a report, or hidden it.
    deleted_graded_runs = models.PositiveIntegerField(default=0)
    seed = models.PositiveIntegerField(default=new_seed)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]


class Task(models.Model):
    """A specification and its rubric."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="tasks")
    key = models.SlugField(max_length=60)
    title = models.CharField(max_length=200)
    specification = models.TextField(blank=True)
    outcomes = models.JSONField(default=default_outcomes)  # Its scale, as stored.
    # What the lead has fixed of dev mode's recipes, as in study.toml. The rest is proposed.
    recipe = models.JSONField(default=dict, blank=True)
    services = models.JSONField(default=list, blank=True)  # What each launch is given afresh.
    limits = models.JSONField(default=dict, blank=True)  # Those that differ from the usual.

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "key"], name="task_key")]

    @property
    def scale(self) -> Scale:
        return Scale.from_stored(self.outcomes)


class CriterionQuerySet(models.QuerySet["Criterion"]):
    def active(self) -> "CriterionQuerySet":
        return self.filter(retired_at=None)


class Criterion(models.Model):
    task = models.ForeignKey(Task, models.CASCADE, related_name="criteria")
    key = models.CharField(max_length=40)
    position = models.PositiveIntegerField()
    title = models.CharField(max_length=200)
    steps = models.JSONField(default=list, blank=True)
    passing = models.TextField(blank=True)
    failing = models.TextField(blank=True)
    layer = models.CharField(max_length=40)
    weight = models.FloatField(default=1)
    depends_on = models.JSONField(default=list, blank=True)  # Keys of criteria of the same task.
    # Blank: container, or dev once a criterion that needs the container has ended broken.
    mode = models.CharField(max_length=20, choices=Mode, blank=True)
    panes = models.PositiveSmallIntegerField(default=1)
    retired_at = models.DateTimeField(null=True, blank=True)

    objects = CriterionQuerySet.as_manager()

    class Meta:
        ordering = ["task_id", "position"]
        constraints = [models.UniqueConstraint(fields=["task", "key"], name="criterion_key")]


class RatingScale(models.Model):
    """What a 1-5 rating is about."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="rating_scales")
    key = models.CharField(max_length=40)
    position = models.PositiveIntegerField()
    title = models.CharField(max_length=200)
    guidance = models.TextField(blank=True)

    class Meta:
        ordering = ["task_id", "position"]
        constraints = [models.UniqueConstraint(fields=["task", "key"], name="rating_scale_key")]


class Factor(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="factors")
    name = models.CharField(max_length=100)
    aliases = models.JSONField(default=list, blank=True)  # Former names, which files may still use.
    # Pairs of level names that look like a near miss, but that a lead says are two levels.
    kept_apart = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="factor_name")]


class Level(models.Model):
    factor = models.ForeignKey(Factor, models.CASCADE, related_name="levels")
    name = models.CharField(max_length=200)
    aliases = models.JSONField(default=list, blank=True)  # Former names, and those merged into it.

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["factor", "name"], name="level_name")]


class Run(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="runs")
    task = models.ForeignKey(Task, models.CASCADE, related_name="runs")
    name = models.CharField(max_length=200)
    uid = models.CharField(max_length=16, default=new_uid)
    agent = models.CharField(max_length=60, blank=True)  # The adapter that can resume it.
    agent_version = models.CharField(max_length=100, blank=True)
    agent_settings = models.JSONField(default=dict, blank=True)
    prompts = models.JSONField(default=dict, blank=True)
    notes = models.TextField(blank=True)  # For leads only: it may name the configuration.
    final = models.BooleanField(default=False)  # The artifact already has fixes in it.
    excluded_because = models.TextField(blank=True)
    cost_comparable = models.BooleanField(default=True)
    batch = models.CharField(max_length=100, blank=True)  # A label, and never a factor.
    measures = models.JSONField(default=dict, blank=True)  # Numbers that came with it, by name.
    # Blank until a lead says: it then follows from whether the run came graded.
    availability = models.CharField(max_length=10, choices=Availability, blank=True)
    priority = models.IntegerField(default=0)  # Graders are given the highest first.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="run_name")]
        indexes = [models.Index("study", Lower("name"), "name", name="runs_as_listed")]


class RunLevel(models.Model):
    """A run's level of one factor. Where there is no row, the level is unknown."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="levels")
    factor = models.ForeignKey(Factor, models.CASCADE, related_name="+")
    level = models.ForeignKey(Level, models.CASCADE, related_name="uses")

    class Meta:
        ordering = ["factor_id"]
        constraints = [models.UniqueConstraint(fields=["run", "factor"], name="one_level")]


class Usage(models.Model):
    """What some part of a run cost."""

    class Scope(models.TextChoices):
        DELIVERY = "delivery", "First delivery"
        TOTAL = "total", "Total as imported"
        CORRECTION = "correction", "One correction"

    run = models.ForeignKey(Run, models.CASCADE, related_name="usages")
    scope = models.CharField(max_length=20, choices=Scope)
    cost = models.FloatField(null=True, blank=True)
    input_tokens = models.BigIntegerField(null=True, blank=True)
    output_tokens = models.BigIntegerField(null=True, blank=True)
    cache_read_tokens = models.BigIntegerField(null=True, blank=True)
    cache_write_tokens = models.BigIntegerField(null=True, blank=True)
    cost_source = models.CharField(max_length=60, blank=True)
    cost_at_least = models.FloatField(null=True, blank=True)  # Only where the cost is unknown.
    from_transcripts = models.BooleanField(default=False)  # If so, it can be worked out again.

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["run", "scope"], condition=~models.Q(scope="correction"), name="one_usage"
            )
        ]

    @property
    def spend(self) -> Spend:
        return Spend(
            self.cost,
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
            self.cost_source,
            self.cost_at_least,
        )


def active_dependencies(criteria: Sequence[Criterion]) -> dict[str, list[str]]:
    """By key, for one task. What depended on a retired criterion depends on what that one did."""
    retired = {each.key: each.depends_on for each in criteria if each.retired_at}
    if not retired:
        return {each.key: list(dict.fromkeys(each.depends_on)) for each in criteria}

    def resolved(keys: list[str]) -> list[str]:
        found = (resolved(retired[key]) if key in retired else [key] for key in keys)
        return list(dict.fromkeys(key for keys in found for key in keys))

    return {each.key: resolved(each.depends_on) for each in criteria}
