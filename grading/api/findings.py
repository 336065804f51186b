"""What a team's own harness has yet to try, posting its findings, and reading every probe's."""

from collections.abc import Sequence
from typing import Annotated, Any

from django.db.models import Exists, OuterRef, Prefetch, QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Status, UploadedFile
from ninja.params.functions import Body, File, Query

from benchmark.artifacts import absent
from benchmark.probes.agent_settings import is_model_labelled
from benchmark.probes.models import EvidenceKind, Finding, FindingEvidence, Probing
from grading.access.permissions import Need
from grading.api import finding_schemas as schemas
from grading.api import paging, runs
from grading.api.operations import ApiRequest, Operations, url_of
from grading.api.schemas import Error
from grading.exchange import evidence_files
from grading.exchange.exports.findings import probings, reworded
from grading.exchange.exports.scope import Scope
from grading.exchange.pushed import findings as pushed_findings
from grading.exchange.pushed.schemas import NewFindings
from grading.exchange.revisions import revisions_of
from grading.scoring.evidence import EVIDENCE_TYPES

operations = Operations(tags=["Findings"])

REVISIONS, FINDINGS = "/studies/{slug}/revisions", "/studies/{slug}/findings"
Lacking = Annotated[
    str, Query("", description="Only those with no finding from the probe of this name.")
]
OfTask = Annotated[str, Query("", description="Only those of the task with this key.")]
OfRun = Annotated[str, Query("", description="Only those of the run with this name.")]
OfProbe = Annotated[str, Query("", description="Only those of the probe with this name.")]
Limit = Annotated[int, Query(20, ge=1, le=100, description="The most items on a page.")]
Pictures = Annotated[list[UploadedFile], File([], description="Each a WebP, JPEG or PNG image.")]


def _gradings(request: ApiRequest, owners: set[str]) -> dict[str, str]:
    found = request.study.gradings.filter(owner_key__in=owners).values_list("owner_key", "uid")
    return {owner: f"g-{uid}" for owner, uid in found}


@operations.declare("GET", REVISIONS, Need.CONFIGURATION, schemas.RevisionPage)
def list_revisions(
    request: ApiRequest,
    slug: str,
    lacking: Lacking,
    task: OfTask,
    run: OfRun,
    cursor: paging.Cursor,
    limit: paging.Limit,
) -> dict[str, Any]:
    """The revisions that have files, those made by corrections too.

    With `lacking`, these are the ones that your harness has yet to try. The oldest comes first.
    """
    revisions = revisions_of(request.study).exclude(artifact=absent.DIGEST)
    only = {"run__task__key": task, "run__name": run}
    revisions = revisions.filter(**{path: value for path, value in only.items() if value})
    if lacking:
        tried = Finding.objects.filter(
            probing__revision=OuterRef("pk"),
            probing__trial=False,
            probing__probe__name__iexact=lacking,
        )
        revisions = revisions.filter(~Exists(tried))
    found, page = paging.by_id(request, revisions.select_related("run__task"), cursor, limit)
    gradings = _gradings(request, {each.owner for each in found})
    items = [
        {
            **(runs.describe_revision(request, each) or {}),
            "run": each.run.name,
            "run_id": each.run_id,
            "task": each.run.task.key,
            "grading": gradings.get(each.owner),
        }
        for each in found
    ]
    return {**page, "items": items}


@operations.declare(
    "POST",
    REVISIONS + "/{revision_id}/findings",
    Need.CONFIGURATION,
    {201: schemas.PostedFindings, 200: schemas.PostedFindings, 409: Error},
)
def post_findings(
    request: ApiRequest,
    slug: str,
    revision_id: int,
    findings: Annotated[NewFindings, Body()],
    pictures: Pictures,
) -> Status[dict[str, Any]]:
    """Post your harness's findings for a revision, with their steps and pictures.

    They replace only the findings that they name. Safe to retry: news gets 201, and the same again
    gets 200 and changes nothing. The name of a script's or an agent's probe gets 409.
    """
    revisions = revisions_of(request.study).select_related("run__task")
    revision = get_object_or_404(revisions, pk=revision_id)
    given = pushed_findings.checked(revision.run.task, findings, pictures)
    posted = pushed_findings.post(revision, findings, given, request.user)
    (described,) = _describe(request, [_probings(request).get(pk=posted.probing.pk)])
    return Status(201 if posted.is_news else 200, {**described, "warnings": posted.warnings})


@operations.declare("GET", FINDINGS, Need.RESULTS, schemas.FindingsPage)
def list_findings(
    request: ApiRequest, slug: str, run: OfRun, probe: OfProbe, cursor: paging.Cursor, limit: Limit
) -> dict[str, Any]:
    """Every probe's findings for each revision, with their steps.

    Exporters get no pictures or downloads. The table `findings` has the same without the steps.
    """
    only = {"revision__run__name": run, "probe__name__iexact": probe}
    rows = _probings(request).filter(**{path: value for path, value in only.items() if value})
    found, page = paging.by_id(request, rows, cursor, limit)
    return {**page, "items": _describe(request, found)}


@operations.declare(
    "GET", REVISIONS + "/{revision_id}/files/{blob}", Need.CONFIGURATION, None, EVIDENCE_TYPES
)
def download_finding_file(
    request: ApiRequest, slug: str, revision_id: int, blob: str
) -> HttpResponseBase:
    """Download a finding's picture, or the text of a file that the app gave the probe.

    Follow the `url` of the finding's evidence.
    """
    revision = get_object_or_404(revisions_of(request.study), pk=revision_id)
    return evidence_files.send_of_a_finding(revision, blob)


def _probings(request: ApiRequest) -> QuerySet[Probing]:
    evidence = FindingEvidence.objects.all()
    if not request.standing.allows(Need.CONFIGURATION):
        evidence = evidence.exclude(kind=EvidenceKind.PICTURE)
    findings = Finding.objects.select_related("criterion").order_by("criterion__position")
    return (
        probings(revisions_of(request.study))
        .select_related("probe", "revision__run__task")
        .defer("log", "trial_script", "probe__script")
        .prefetch_related(Prefetch("findings", findings), Prefetch("findings__evidence", evidence))
    )


def _describe(request: ApiRequest, found: Sequence[Probing]) -> list[dict[str, Any]]:
    gradings = _gradings(request, {each.revision.owner for each in found})
    hide, has_files = Scope(request.study).of_an_app, request.standing.allows(Need.CONFIGURATION)
    outdated = reworded(request.study)

    def recorded(each: FindingEvidence, revision_id: int) -> dict[str, Any]:
        url = None
        if each.blob and has_files:
            url = url_of(request, "download_finding_file", revision_id=revision_id, blob=each.blob)
        return {"kind": each.kind, "text": hide(each.text), "pane": each.pane or None, "url": url}

    return [
        {
            "run": each.revision.run.name,
            "task": each.revision.run.task.key,
            "revision": each.revision.number,
            "revision_id": each.revision_id,
            "grading": gradings.get(each.revision.owner),
            "probe": each.probe.name,
            "probe_kind": each.probe.kind,
            "model_labelled": is_model_labelled(each.probe.kind),
            "probe_version": each.version,
            "status": each.status,
            "mode": each.mode or None,
            "seconds": each.seconds,
            "cost": each.cost,
            "finished_at": each.finished_at,
            "reworded": outdated[each.probe_id],
            "criteria": {
                finding.criterion.key: {
                    "finding": finding.result,
                    "why": hide(finding.why),
                    "evidence": [recorded(e, each.revision_id) for e in finding.evidence.all()],
                }
                for finding in each.findings.all()
            },
        }
        for each in found
    ]
