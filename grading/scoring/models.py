import secrets
from typing import Any, NoReturn

from django.db import models
from django.utils import timezone

from benchmark.artifacts.models import Revision
from benchmark.probes.models import EvidenceKind, Probe, Result
from benchmark.studies.models import (
    Criterion,
    Factor,
    Level,
    Mode,
    RatingScale,
    Route,
    Run,
    Study,
    Usage,
    new_uid,
)
from benchmark.transcripts.models import Transcript
from grading.accounts.models import Person

# No vowels, so that no code spells a word, and nothing that is easily misread.
CODE_ALPHABET = "BCDFGHJKMNPQRSTVWXZ23456789"


def new_code() -> str:
    return "-".join("".join(secrets.choice(CODE_ALPHABET) for _ in range(5)) for _ in range(2))


def new_owner_key() -> str:
    return secrets.token_hex(16)


class WithoutPreviews(models.Manager["Grading"]):
    def get_queryset(self) -> models.QuerySet["Grading"]:
        return super().get_queryset().exclude(kind="preview")


class Grading(models.Model):
    """One grader's work on one run."""

    class State(models.TextChoices):
        OPEN = "open", "Open"
        SUBMITTED = "submitted", "Submitted"
        PASSED_ON = "passed-on", "Passed on"
        ABANDONED = "abandoned", "Returned to the pool"

    class Kind(models.TextChoices):
        REGULAR = "regular", "Regular"  # Only these are results.
        REPEAT = "repeat", "Repeat"  # The same grader again, to measure their consistency.
        CALIBRATION = "calibration", "Calibration"
        PREVIEW = "preview", "Preview"  # A lead's look at what a grader would see.

    class Findings(models.TextChoices):
        SHOWN = "shown", "Shown"
        WITHHELD = "withheld", "Withheld"

    study = models.ForeignKey(Study, models.CASCADE, related_name="gradings")
    run = models.ForeignKey(Run, models.CASCADE, related_name="gradings")
    grader = models.ForeignKey(
        Person, models.PROTECT, null=True, blank=True, related_name="gradings"
    )
    grader_name = models.CharField(max_length=150)  # An imported grading has a name and no person.
    uid = models.CharField(max_length=16, default=new_uid)
    code = models.CharField(max_length=20, unique=True, default=new_code)
    # All that launches and revisions know of the grading.
    owner_key = models.CharField(max_length=64, unique=True, default=new_owner_key)
    # Which of the run's places for graders it fills. An imported grading fills none.
    place = models.PositiveSmallIntegerField(null=True, blank=True)
    state = models.CharField(max_length=20, choices=State, default=State.OPEN)
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.REGULAR)
    # With no corrections, its "broken" means only that the criterion failed as delivered.
    first_delivery_only = models.BooleanField(default=False)
    imported = models.BooleanField(default=False)
    blind = models.BooleanField(default=False)
    # Settled at the claim. Blank: there was no probe for graders then, so none is ever on show.
    findings = models.CharField(max_length=10, choices=Findings, blank=True, default="")
    handled_identifying_material = models.BooleanField(default=False)
    could_tell = models.TextField(blank=True)  # What gave the configuration away, if anything.
    debrief_due = models.BooleanField(default=False)  # Feedback or a guess follows submission.
    # The keys of criteria added after it was submitted. While there are any, the rest is locked.
    reopened_for = models.JSONField(default=list, blank=True)
    guessed_factor = models.ForeignKey(
        Factor, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    # With a factor and no level, the grader had no idea.
    guess = models.ForeignKey(Level, models.RESTRICT, null=True, blank=True, related_name="+")
    revision = models.ForeignKey(Revision, models.RESTRICT, null=True, blank=True, related_name="+")
    # How many corrections have been answered. A recorded one may bring no revision.
    round = models.PositiveIntegerField(default=0)
    # The keys of its latest writes, by which one that is sent again is known.
    write_keys = models.JSONField(default=list, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    active_at = models.DateTimeField(default=timezone.now)
    submitted_at = models.DateTimeField(null=True, blank=True)

    objects = WithoutPreviews()
    with_previews = models.Manager["Grading"]()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "place"], name="one_per_place")]
        indexes = [
            # With all that a claim reads of a grader's earlier gradings.
            models.Index(
                fields=["grader", "study", "state", "kind", "imported", "run"],
                name="gradings_of_grader",
            ),
            models.Index(fields=["study", "state"], name="gradings_in_state"),
            models.Index(
                fields=["grader", "study"],
                condition=models.Q(debrief_due=True),
                name="debriefs_due",
            ),
        ]


class Calibration(models.Model):
    """A run that every grader gets first, and the grading whose marks are the known ones."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="calibration")
    known = models.ForeignKey(Grading, models.RESTRICT, related_name="+")


class Repeat(models.Model):
    """A submitted grading that its grader is to make again, under a new code."""

    of = models.OneToOneField(Grading, models.CASCADE, related_name="repeat")
    due_at = models.DateTimeField()


class Mark(models.Model):
    """A grading's outcome for one criterion. A blank outcome is a missing mark."""

    grading = models.ForeignKey(Grading, models.CASCADE, related_name="marks", db_index=False)
    criterion = models.ForeignKey(Criterion, models.RESTRICT, related_name="marks")
    outcome = models.CharField(max_length=30, blank=True)  # A key on its task's scale.
    note = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    blocked_by = models.ForeignKey(
        Criterion, models.RESTRICT, null=True, blank=True, related_name="+", db_index=False
    )
    worked_in_the_end = models.BooleanField(default=False)
    regression = models.BooleanField(default=False)
    failed_rounds = models.JSONField(default=list, blank=True)  # When it was seen to fail.
    passed_rounds = models.JSONField(default=list, blank=True)  # When it was seen to work.
    revision = models.ForeignKey(
        Revision, models.RESTRICT, null=True, blank=True, related_name="+", db_index=False
    )
    mode = models.CharField(max_length=20, choices=Mode, blank=True)
    # The first finding that was on show when it was given a verdict. Blank: it was not assisted.
    finding_shown = models.CharField(max_length=10, choices=Result, blank=True, default="")
    # The verdict as it was, while this one rests on a failure that the grader only implied.
    undo = models.JSONField(null=True, blank=True)
    version = models.PositiveIntegerField(default=0)  # A write must name the version it saw.
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["grading", "criterion"], name="one_mark")]
        # Nulls are left out, since an import holds the write lock while it fills each index.
        indexes = [
            models.Index(
                fields=[name], condition=models.Q((f"{name}__isnull", False)), name=f"mark_{name}"
            )
            for name in ("blocked_by", "revision")
        ]


class Screenshot(models.Model):
    mark = models.ForeignKey(Mark, models.CASCADE, related_name="screenshots")
    blob = models.CharField(max_length=64)
    content_type = models.CharField(max_length=40)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]


class Evidence(models.Model):
    """One thing that was recorded of the app while a criterion was open. The app may have lied."""

    Kind = EvidenceKind

    # Not the mark, which has no row until the grader has said something.
    grading = models.ForeignKey(Grading, models.CASCADE, related_name="evidence")
    criterion = models.ForeignKey(Criterion, models.CASCADE, related_name="+")
    round = models.PositiveIntegerField(default=0)  # How many corrections had been answered.
    revision = models.PositiveIntegerField(default=0)  # The number of the one on show.
    pane = models.PositiveSmallIntegerField(default=0)  # 1 or 2. 0: the whole app, as in a restart.
    kind = models.CharField(max_length=10, choices=Kind)
    text = models.TextField()  # In words, and not masked. A picture's says when it was taken.
    blob = models.CharField(max_length=64, blank=True)  # A picture, or a download's text.
    content_type = models.CharField(max_length=40, blank=True)
    at = models.DateTimeField(default=timezone.now)
    key = models.CharField(max_length=16, blank=True)  # By which one that is sent again is known.
    size = models.PositiveIntegerField(default=0)  # In bytes, towards the grading's limits.

    class Meta:
        ordering = ["at", "id"]


class Miss(models.Model):
    """A probe passed what a grader failed. Its findings for that criterion then wait for a lead."""

    class Decision(models.TextChoices):
        SHOW = "show", "Show its findings again"
        HIDE = "hide", "Keep its findings hidden"

    probe = models.ForeignKey(Probe, models.CASCADE, related_name="misses")
    criterion = models.ForeignKey(Criterion, models.CASCADE, related_name="+")
    # A lead's decision outlasts the run that led to it.
    grading = models.ForeignKey(
        Grading, models.SET_NULL, null=True, blank=True, related_name="misses"
    )
    revision = models.PositiveIntegerField(default=0)  # The number of the one that both saw.
    decision = models.CharField(max_length=10, choices=Decision, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["probe", "criterion", "grading"], name="one_miss")
        ]


class WithheldShare(models.Model):
    """How near a configuration is to its next run that is graded with the findings withheld."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    configuration = models.CharField(max_length=64)  # A digest of its levels.
    percent = models.FloatField()  # Each run adds the study's share. The one that passes 100 is it.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "configuration"], name="one_share")]


class Rating(models.Model):
    grading = models.ForeignKey(Grading, models.CASCADE, related_name="ratings")
    scale = models.ForeignKey(RatingScale, models.RESTRICT, related_name="ratings")
    value = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["grading", "scale"], name="one_rating"),
            models.CheckConstraint(condition=models.Q(value__range=(1, 5)), name="rating_range"),
        ]


class Correction(models.Model):
    """One message from a grader to the agent."""

    class State(models.TextChoices):
        DRAFT = "draft", "Draft"
        QUEUED = "queued", "Queued"
        SENT = "sent", "Sent"
        ANSWERED = "answered", "Answered"
        WITHDRAWN = "withdrawn", "Withdrawn"

    # The states in which a message counts as a correction.
    COUNTED = (State.SENT, State.ANSWERED)

    grading = models.ForeignKey(Grading, models.CASCADE, related_name="corrections")
    number = models.PositiveIntegerField()
    message = models.TextField()
    # The message with the names back in its quoted log lines. Graders never see it.
    unmasked = models.TextField(blank=True)
    criteria = models.ManyToManyField(Criterion, related_name="corrections", blank=True)
    state = models.CharField(max_length=20, choices=State, default=State.DRAFT)
    route = models.CharField(max_length=20, choices=Route, blank=True)
    round = models.PositiveIntegerField(null=True, blank=True)  # The round that its answer began.
    asked_of = models.ForeignKey(Revision, models.RESTRICT, null=True, blank=True, related_name="+")
    result = models.ForeignKey(Revision, models.RESTRICT, null=True, blank=True, related_name="+")
    transcripts = models.ManyToManyField(Transcript, related_name="corrections", blank=True)
    usage = models.OneToOneField(Usage, models.SET_NULL, null=True, blank=True, related_name="+")
    reply = models.TextField(blank=True)  # For leads only, like the fault.
    fault = models.TextField(blank=True)  # Why it last failed to reach the agent.
    taken_up_by = models.CharField(max_length=150, blank=True)  # The lead who relays it.
    version = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    queued_at = models.DateTimeField(null=True, blank=True)
    sent_at = models.DateTimeField(null=True, blank=True)
    answered_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["grading_id", "number"]
        constraints = [
            models.UniqueConstraint(fields=["grading", "number"], name="correction_number"),
            models.UniqueConstraint(
                fields=["grading"], condition=models.Q(state="sent"), name="one_in_flight"
            ),
        ]

    @property
    def for_the_agent(self) -> str:
        return self.unmasked or self.message


class AppendOnly(models.QuerySet["HistoryEntry"]):
    def update(self, **changes: Any) -> NoReturn:
        raise TypeError("The history is append-only.")

    def delete(self) -> NoReturn:
        raise TypeError("The history is append-only.")


class HistoryEntry(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="history")
    grading = models.ForeignKey(
        Grading, models.RESTRICT, null=True, blank=True, related_name="history"
    )
    actor = models.CharField(max_length=150, blank=True)  # Blank: a command or a job.
    action = models.CharField(max_length=60)
    subject = models.CharField(max_length=255, blank=True)
    before = models.JSONField(null=True, blank=True)
    after = models.JSONField(null=True, blank=True)
    reason = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)

    objects = AppendOnly.as_manager()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["study", "grading", "id"], name="history_of_study")]

    def save(self, *arguments: Any, **options: Any) -> None:
        if not self._state.adding:
            raise TypeError("The history is append-only.")
        super().save(*arguments, **options)

    def delete(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("The history is append-only.")
