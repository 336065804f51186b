"""A harness posts its findings for a revision. They are bounded as a grader's evidence is."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.shortcuts import get_object_or_404

from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.probes.findings import Found, Recorded
from benchmark.probes.models import EvidenceKind, FindingEvidence, Probe, Probing
from benchmark.studies.models import Study, Task, active_dependencies
from benchmark.wording import some
from grading.accounts.models import Person
from grading.exchange import outside
from grading.exchange.pushed.schemas import NewFinding, NewFindings
from grading.scoring import history, probes
from grading.scoring.evidence import (
    LARGEST_PICTURE,
    MEGABYTES_IN_A_GRADING,
    bounded_text,
    picture_type,
)
from grading.scoring.refusals import Conflict


class Posted(NamedTuple):
    probing: Probing
    is_news: bool
    warnings: list[str]


def checked(task: Task, new: NewFindings, files: Sequence[UploadedFile]) -> dict[str, Found]:
    """By criterion. Reports every problem, before anything is stored."""
    keys = list(task.criteria.values_list("key", flat=True))
    problems = [
        f"findings.criteria: '{key[:40]}' is not a criterion of the task '{task.key}'. "
        f"Use {some(keys, 30)}."
        for key in new.criteria
        if key not in keys
    ]
    pictures = _pictures(files, problems)
    named = {picture.file for each in new.criteria.values() for picture in each.pictures}
    sent = {str(file.name) for file in files}
    problems += [
        f"findings.criteria: the picture '{name[:80]}' is not among the files. Send it, as "
        "-F pictures=@PATH."
        for name in sorted(named - sent)
    ]
    problems += [
        f"pictures: no finding names '{name}'. Name it in a finding's `pictures`, or leave it out."
        for name in sorted(sent - named)
    ]
    most = MEGABYTES_IN_A_GRADING["steps"]
    if sum(len(step) for each in new.criteria.values() for step in each.steps) > most << 20:
        problems.append(f"findings.criteria: the steps are over {most} MB together. Send fewer.")
    if problems:
        raise BadInput(*problems)
    return {key: _found(each, pictures) for key, each in new.criteria.items()}


def _pictures(files: Sequence[UploadedFile], problems: list[str]) -> dict[str, bytes]:
    most, pictures = MEGABYTES_IN_A_GRADING["pictures"], {}
    if sum(file.size or 0 for file in files) > most << 20:
        raise BadInput(f"pictures: they are over {most} MB together. Send fewer or smaller ones.")
    problems += [
        f"pictures: {times} files are called '{name}'. Give each its own name."
        for name, times in Counter(file.name for file in files).items()
        if times > 1
    ]
    for file in files:
        pictures[str(file.name)] = content = file.read()
        if not picture_type(content):
            problems.append(f"pictures: '{file.name}' is no WebP, JPEG or PNG image. Send one.")
        elif len(content) > LARGEST_PICTURE:
            problems.append(
                f"pictures: '{file.name}' is over {LARGEST_PICTURE >> 10} KB. Make it smaller, or "
                "save it as JPEG."
            )
    return pictures


def _found(new: NewFinding, pictures: dict[str, bytes]) -> Found:
    steps = filter(None, map(bounded_text, new.steps))
    evidence = [Recorded(EvidenceKind.STEP.value, text, 1) for text in steps]
    for each in new.pictures:
        content, kind = pictures[each.file], EvidenceKind.PICTURE.value
        evidence.append(
            Recorded(kind, bounded_text(each.caption), each.pane, content, picture_type(content))
        )
    return Found(new.finding, outside.sentence(new.why), evidence)


@transaction.atomic
def post(revision: Revision, new: NewFindings, given: dict[str, Found], actor: Person) -> Posted:
    run = revision.run
    study = get_object_or_404(Study.objects.select_for_update(no_key=True), pk=run.study_id)
    get_object_or_404(Revision, pk=revision.pk)  # It may have been deleted meanwhile.
    probe = _probe(run.task, new.probe, actor)
    probings = probe.probings.filter(revision=revision, trial=False)
    earlier = probings.first()
    stored = outside.stored_in(probings)[earlier.pk] if earlier else {}
    for key in _with_the_same_evidence(earlier, given):
        if stored[key].result == given[key].result or outside.is_behind_a_failure(stored[key]):
            given = given | {key: replace(given[key], evidence=())}
    needs = active_dependencies(list(run.task.criteria.all()))
    change = outside.change_from(stored, given, needs)
    said = {"mode": new.mode, "seconds": new.seconds}
    change.fields = {n: v for n, v in said.items() if v not in (None, getattr(earlier, n, None))}
    if change:
        outside.write(study, {(probe.pk, revision.pk): change})
        after = {"probe": probe.name, "revision": revision.number, "findings": len(change.found)}
        history.record(study, actor, "posted findings", run.name, after=after)
    warnings = [
        f"The finding for criterion {key} counts as unknown. {change.found[key].why}"
        for key in change.overruled
    ]
    return Posted(probings.get(), bool(change), warnings)


def _probe(task: Task, name: str, actor: Person) -> Probe:
    if probe := task.probes.filter(name__iexact=name).first():
        if probe.kind != Probe.Kind.OUTSIDE:
            raise Conflict(
                f"findings.probe: '{probe.name}' makes its own findings, and nothing else changes "
                "them. Give yours another name."
            )
        return probe
    if task.probes.count() >= outside.MOST_PROBES:
        raise BadInput(
            f"findings.probe: the task has {outside.MOST_PROBES} probes already. Use one name for "
            "all of a harness's findings."
        )
    return probes.add_probe(task, actor, name=name, kind=Probe.Kind.OUTSIDE)


def _with_the_same_evidence(probing: Probing | None, given: dict[str, Found]) -> list[str]:
    """So that a retry is no news."""
    stored: dict[str, list[tuple[object, ...]]] = {}
    rows = FindingEvidence.objects.filter(finding__probing=probing.pk if probing else 0)
    for key, *row in rows.values_list("finding__criterion__key", "kind", "text", "pane", "blob"):
        stored.setdefault(key, []).append(tuple(row))

    def as_stored(each: Recorded) -> tuple[object, ...]:
        digest = hashlib.sha256(each.content).hexdigest() if each.content else ""
        return each.kind, each.text, each.pane, digest

    return [k for k, each in given.items() if stored.get(k) == list(map(as_stored, each.evidence))]
