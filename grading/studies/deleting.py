"""Deleting runs, studies and accounts for good, and saying beforehand what would go."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from axes.models import AccessAttempt
from django.db import transaction
from django.db.models import Q, QuerySet

from benchmark.artifacts import blobs
from benchmark.artifacts.models import Artifact, Revision
from benchmark.inputs import BadInput
from benchmark.jobs.notices import announce, owner_topic
from benchmark.jobs.queue import enqueue
from benchmark.plans.models import Attempt, Plan, PlannedRun
from benchmark.probes import actions as probing
from benchmark.probes.models import (
    UNFINISHED,
    EvidenceKind,
    Finding,
    FindingEvidence,
    Picture,
    Probe,
    Probing,
)
from benchmark.sandbox import work
from benchmark.sandbox.models import Accommodation, Launch
from benchmark.studies.models import Run, Study
from benchmark.transcripts.models import Transcript
from benchmark.wording import count
from grading.access import roles
from grading.access.inert import TEXT
from grading.accounts import people, sessions
from grading.accounts.models import Deletion, Person
from grading.blinding.masking import HIDDEN
from grading.blinding.names import any_name_of
from grading.exchange import stored_files
from grading.scoring import gradings, history
from grading.scoring.assignment import lineup
from grading.scoring.disputes.models import Decision
from grading.scoring.models import Correction, Evidence, Grading, Mark, Screenshot
from grading.scoring.rubric_changes import tell_graders
from grading.studies import factors


@dataclass(frozen=True)
class Loss:
    """What a deletion takes with it: how many of each, by a noun in the singular."""

    counts: dict[str, int]

    @property
    def lines(self) -> list[str]:
        return [count(number, noun) for noun, number in self.counts.items() if number]

    def __str__(self) -> str:
        return ", ".join(self.lines) or "nothing else"


def runs_named(study: Study, names: list[str]) -> QuerySet[Run]:
    runs = study.runs.filter(name__in=names)
    if unknown := sorted(set(names) - set(runs.values_list("name", flat=True))):
        raise BadInput(*(f"The study {study.slug} has no run '{name}'." for name in unknown))
    return runs


def loss_of_runs(runs: QuerySet[Run]) -> Loss:
    theirs = Grading.objects.filter(run__in=runs)
    probings = Probing.objects.filter(revision__run__in=runs)
    rows: dict[str, QuerySet[Any]] = {
        "run": runs,
        "revision": Revision.objects.filter(run__in=runs),
        "smoke-test picture": Picture.objects.filter(revision__run__in=runs, fault=""),
        "transcript": Transcript.objects.filter(run__in=runs),
        "finding": Finding.objects.filter(probing__in=probings, probing__trial=False),
        "probe picture": FindingEvidence.objects.filter(
            finding__probing__in=probings, kind=EvidenceKind.PICTURE
        ),
        # With its row gone, the job gives way and removes its containers.
        "unfinished probe job": probings.filter(status__in=UNFINISHED),
        "submitted grading": theirs.filter(state=Grading.State.SUBMITTED),
        "unfinished grading": theirs.exclude(state=Grading.State.SUBMITTED),
        "mark": Mark.objects.filter(grading__in=theirs).exclude(outcome=""),
        "correction": Correction.objects.filter(grading__in=theirs),
        "screenshot": Screenshot.objects.filter(mark__grading__in=theirs),
        "evidence record": Evidence.objects.filter(grading__in=theirs),
        "decision": Decision.objects.filter(run__in=runs),
    }
    return Loss({noun: each.count() for noun, each in rows.items()})


def loss_of_study(study: Study) -> Loss:
    own = {"task": study.tasks.count(), "plan": study.plans.count()}
    own["probe"] = Probe.objects.filter(task__study=study).count()
    return Loss(own | loss_of_runs(study.runs.all()).counts | {"role": study.memberships.count()})


def loss_of_account(person: Person) -> Loss:
    return Loss(
        {
            "role": person.memberships.count(),
            "API token": person.tokens.count(),
            "unfinished grading": _unfinished(person).count(),
        }
    )


@transaction.atomic
def delete_runs(study: Study, runs: QuerySet[Run], *, actor: Person | None) -> Loss:
    study = lineup.take_turn(study.pk)
    runs = study.runs.filter(pk__in=list(runs.values_list("pk", flat=True)))
    loss = loss_of_runs(runs)
    # A run that a lead did not like must not vanish from the figures without a trace.
    graded = runs.filter(pk__in=study.gradings.exclude(submitted_at=None).values("run"))
    study.deleted_graded_runs += graded.count()
    study.save(update_fields=["deleted_graded_runs"])
    for run in runs:
        factors.log(study, actor, "deleted a run", run.name, before=run.uid)
    _remove(study, runs)
    return loss


@transaction.atomic
def delete_study(study: Study, *, actor: Person | None) -> Loss:
    study = lineup.take_turn(study.pk)
    at_work = Attempt.objects.filter(planned__plan__study=study, ended_at=None)
    if study.plans.filter(state=Plan.State.RUNNING) or at_work.exclude(started_at=None):
        raise BadInput("A plan of this study is running. Pause it, and let its agents finish.")
    loss = loss_of_study(study)
    for person in Person.objects.filter(Q(memberships__study=study) | Q(is_owner=True)):
        sessions.recheck(person)
    _remove(study, study.runs.all())
    _log(actor, f"the study {study.slug}, with {loss}")
    study.delete()
    return loss


def _remove(study: Study, runs: QuerySet[Run]) -> None:
    probing.withdraw(Probing.objects.filter(revision__run__in=runs))  # No finding comes after this.
    files = stored_files.Uses(runs).digests
    artifacts = set(Revision.objects.filter(run__in=runs).values_list("artifact", flat=True))
    for launch in Launch.objects.filter(revision__run__in=runs, released_at=None):
        work.enqueue(launch, work.BACKGROUND)  # With its row gone, the job removes the app.
        announce(owner_topic(launch.owner))
    tell_graders(study)
    PlannedRun.objects.filter(run__in=runs).update(run=None, fault="Its run was deleted.")
    history.erase_gradings_of(runs)
    runs.delete()
    Artifact.objects.filter(pk__in=artifacts, revisions=None).delete()
    study.prepared_exports.all().delete()
    for job in ("export.tidy", "sandbox.reclaim-logs"):
        enqueue(job)
    stored_files.remove_after_commit(files)


@transaction.atomic
def delete_account(person: Person, *, actor: Person | None) -> Loss:
    """Their marks stay, under a name that says only that they were one person's."""
    if person.is_owner:
        raise BadInput("The site owner's account cannot be deleted.")
    loss, name = loss_of_account(person), person.username
    for grading in _unfinished(person):
        gradings.abandon(grading, actor, "The grader's account was deleted.")
    for study in Study.objects.filter(memberships__person=person).distinct():
        roles.remove_member(study, person, actor=actor)
    _take_name_out_of_texts(person)
    people.reset_password(person, None)
    person.links.all().delete()
    AccessAttempt.objects.filter(username__iexact=name).delete()
    person.username, person.last_login = f"deleted-{secrets.randbelow(10**8):08}", None
    person.save(update_fields=["username", "last_login"])
    Grading.with_previews.filter(grader=person).update(grader_name=person.username)
    Correction.objects.filter(taken_up_by=name).update(taken_up_by=person.username)
    Accommodation.objects.filter(granted_by=name).update(granted_by=person.username)
    Deletion.objects.filter(actor=name).update(actor=person.username)
    history.replace_name(name, person.username)
    _log(actor, f"an account, whose marks now go by {person.username}")
    return loss


def _take_name_out_of_texts(person: Person) -> None:
    """Of the runs that they graded. Once the username is gone, nothing could mask it there."""
    hide = partial(any_name_of([person.username]).sub, HIDDEN)
    runs = person.gradings.values("run")
    for rows, names in (
        (Mark.objects.filter(grading__run__in=runs), ["note", "reason"]),
        (Correction.objects.filter(grading__run__in=runs), ["message", "unmasked"]),
        (Decision.objects.filter(run__in=runs), ["reason"]),
        (Evidence.objects.filter(grading__grader=person), ["text"]),
    ):
        for pk, *texts in rows.values_list("pk", *names):
            if (hidden := list(map(hide, texts))) != texts:
                rows.filter(pk=pk).update(**dict(zip(names, hidden, strict=True)))
    history.rewrite_texts(runs, hide)
    _rewrite_downloads(Evidence.objects.filter(grading__grader=person, content_type=TEXT), hide)


def _rewrite_downloads(downloads: QuerySet[Evidence], hide: Callable[[str], str]) -> None:
    """What a grader types into an app comes back in the files that it gives them."""
    replaced = set()
    for digest in filter(blobs.is_sound, set(downloads.values_list("blob", flat=True))):
        text = blobs.read(digest).decode(errors="replace")
        if (hidden := hide(text)) != text:
            downloads.filter(blob=digest).update(blob=blobs.put(hidden.encode()))
            replaced.add(digest)
    stored_files.remove_after_commit(replaced)


def _unfinished(person: Person) -> QuerySet[Grading]:
    return Grading.objects.filter(grader=person, state=Grading.State.OPEN, submitted_at=None)


def _log(actor: Person | None, what: str) -> None:
    Deletion.objects.create(actor=actor.username if actor else "", what=what)
