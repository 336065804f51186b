"""Outside findings, from a table or the API: what they change, and storing that in bulk."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from benchmark.artifacts import blobs
from benchmark.artifacts.secret_scan import REMOVED
from benchmark.jobs import notices
from benchmark.probes import findings
from benchmark.probes.findings import BEHIND_A_FAILURE, LONGEST_WHY, Found
from benchmark.probes.models import Finding, FindingEvidence, Probing, Result
from benchmark.sandbox.diagnose.logfile import CUT
from benchmark.studies.models import Criterion, Study
from grading.exchange import stored_files
from grading.exchange.database import Rows, among, plain_rows, update
from grading.scoring import misses
from grading.scoring.evidence import bounded_text
from grading.scoring.models import Grading

USUAL_NAME = "outside"
MOST_PROBES = 20  # Of a task. More is a column or a field that holds something else.
NOT_TRIED_AGAIN = "It has not been tried since a criterion that it depends on failed."
_BEHIND = re.compile(".+".join(map(re.escape, BEHIND_A_FAILURE.split("{}"))))


@dataclass
class Change:
    """To one probe's findings for one revision."""

    found: dict[str, Found] = field(default_factory=dict)  # The new and the altered, by criterion.
    renewed: set[str] = field(default_factory=set)  # Those whose evidence gives way to their own.
    fields: dict[str, Any] = field(default_factory=dict)  # Of the probing.
    overruled: list[str] = field(default_factory=list)  # Given, but unknown behind a failure.

    def __bool__(self) -> bool:
        return bool(self.found or self.fields)


def sentence(text: str) -> str:
    """As it is stored, and so the same when it comes a second time."""
    whole = bounded_text(text, 2 * LONGEST_WHY)
    return whole if len(whole) <= LONGEST_WHY else bounded_text(whole, LONGEST_WHY - len(CUT))


def stored_in(probings: QuerySet[Probing]) -> dict[int, dict[str, Found]]:
    """By probing and criterion, without their evidence."""
    rows = Finding.objects.filter(probing__in=probings).order_by()
    stored: dict[int, dict[str, Found]] = defaultdict(dict)
    columns = ("probing", "criterion__key", "result", "why")
    for pk, key, *said in plain_rows(rows.values_list(*columns)):
        stored[pk][key] = Found(*said)
    return stored


def change_from(
    stored: Mapping[str, Found], given: Mapping[str, Found], needs: Mapping[str, list[str]]
) -> Change:
    """Only what is given changes, and what depends on it.

    The same result keeps the sentence and the evidence that it had, unless it brings its own.
    """
    whole = {
        key: replace(each, why=NOT_TRIED_AGAIN) if is_behind_a_failure(each) else each
        for key, each in stored.items()
    }
    for key, each in given.items():
        old = whole.get(key)
        # An exported sentence has lost its secrets, and is no news for that.
        if old and old.result == each.result and (not each.why or REMOVED in each.why):
            each = replace(each, why=old.why)
        whole[key] = each
    change = Change()
    for key, each in findings.unknown_behind_failures(whole, needs).items():
        old = stored.get(key)
        is_other = not old or old.result != each.result
        if key in given and (is_other or each.evidence):
            change.renewed.add(key)
        if not old or key in change.renewed or is_other or old.why.split() != each.why.split():
            change.found[key] = each
            if key in given and given[key].result != each.result:
                change.overruled.append(key)
    return change


def is_behind_a_failure(found: Found) -> bool:
    return found.result == Result.UNKNOWN and bool(_BEHIND.fullmatch(found.why))


def write(study: Study, changes: Mapping[tuple[int, int], Change]) -> None:
    """By the ids of the probe and the revision. The caller holds the study's lock.

    `findings.store` would hold that lock for many seconds over a table of many runs.
    """
    if not changes:
        return
    ids = _probings_for(changes)
    by_probing = {ids[pair]: change for pair, change in changes.items()}
    probings = Probing.objects.filter(pk__in=among(by_probing))
    probings.update(status=Probing.Status.DONE, finished_at=timezone.now())
    for name in {name for change in changes.values() for name in change.fields}:
        given = [(pk, e.fields[name]) for pk, e in by_probing.items() if name in e.fields]
        update(Probing, [name], given)
    _write_findings(study, probings, by_probing)
    _write_evidence(probings, by_probing)
    gradings = study.gradings.filter(run__in=probings.values("revision__run"))
    misses.record(gradings)
    at_work = gradings.filter(state=Grading.State.OPEN).values("run")
    for probing in probings.filter(revision__run__in=at_work).select_related("probe", "revision"):
        findings.follow_up(probing)
    notices.announce(notices.study_topic(study.pk))


def _probings_for(pairs: Collection[tuple[int, int]]) -> dict[tuple[int, int], int]:
    probes, revisions = (among(set(ids)) for ids in zip(*pairs, strict=True))
    rows = Probing.objects.filter(probe__in=probes, revision__in=revisions, trial=False)
    known = set(rows.values_list("probe", "revision"))
    Rows(Probing, ("probe_id", "revision_id"), [e for e in pairs if e not in known]).insert()
    found = rows.values_list("probe", "revision", "pk")
    return {(probe, revision): pk for probe, revision, pk in found}


def _finding_ids(probings: QuerySet[Probing]) -> dict[tuple[int, str], int]:
    rows = Finding.objects.filter(probing__in=probings).order_by()
    found = plain_rows(rows.values_list("probing", "criterion__key", "pk"))
    return {(probing, key): pk for probing, key, pk in found}


def _write_findings(study: Study, probings: QuerySet[Probing], changes: dict[int, Change]) -> None:
    rows = Criterion.objects.filter(task__study=study).values_list("task", "key", "pk")
    criteria = {(task, key): pk for task, key, pk in rows}
    tasks, known = dict(probings.values_list("pk", "probe__task")), _finding_ids(probings)
    new, altered = [], []
    for probing, change in changes.items():
        for key, each in change.found.items():
            if pk := known.get((probing, key)):
                altered.append((pk, str(each.result), each.why))
            else:
                new.append((probing, criteria[tasks[probing], key], str(each.result), each.why))
    update(Finding, ["result", "why"], altered)
    Rows(Finding, ("probing_id", "criterion_id", "result", "why"), new).insert()


def _write_evidence(probings: QuerySet[Probing], changes: dict[int, Change]) -> None:
    ids = _finding_ids(probings)
    renewed = {ids[pk, key]: e.found[key] for pk, e in changes.items() for key in e.renewed}
    earlier = FindingEvidence.objects.filter(finding__in=among(renewed))
    unused = set(earlier.exclude(blob="").values_list("blob", flat=True))
    earlier.delete()
    kept = FindingEvidence.objects.bulk_create(
        FindingEvidence(
            finding_id=pk,
            pane=each.pane,
            kind=each.kind,
            text=each.text,
            blob=blobs.put(each.content) if each.content else "",
            content_type=each.content_type,
        )
        for pk, found in renewed.items()
        for each in found.evidence
    )
    if unused := unused - {each.blob for each in kept}:
        stored_files.remove_later(unused)
