from typing import Annotated, Any

from django.db.models import Prefetch, QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Status, UploadedFile
from ninja.params.functions import Body, File, Query

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.studies.models import Run
from benchmark.transcripts.models import Transcript
from grading.access.permissions import Need
from grading.api import paging, schemas
from grading.api.operations import ApiRequest, Operations, url_of
from grading.exchange import downloads
from grading.exchange.pushed import runs as pushed_runs
from grading.exchange.pushed.schemas import NewRun
from grading.scoring import relay
from grading.studies.runs import rename

operations = Operations(tags=["Runs"])

RUNS = "/studies/{slug}/runs"
ArtifactPart = Annotated[UploadedFile, File(None, description="The app, as a zip or tar.gz.")]
TranscriptParts = Annotated[list[UploadedFile], File([], description="Each a file or archive.")]
Name = Annotated[str, Query("", description="Only the run of this name.")]


def runs_of(request: ApiRequest) -> QuerySet[Run]:
    return request.study.runs.select_related("task").prefetch_related(
        "levels__factor",
        "levels__level",
        Prefetch("revisions", Revision.objects.filter(owner="")),
        Prefetch("transcripts", Transcript.objects.filter(owner="")),
    )


def describe_run(request: ApiRequest, run: Run) -> dict[str, Any]:
    """For a run from `runs_of`."""
    return {
        **vars(run),
        "task": run.task.key,
        "levels": {each.factor.name: each.level.name for each in run.levels.all()},
        "revision": describe_revision(request, next(iter(run.revisions.all()), None)),
        "transcripts": [describe_transcript(request, each) for each in run.transcripts.all()],
    }


def describe_revision(request: ApiRequest, revision: Revision | None) -> dict[str, Any] | None:
    if revision is None or revision.artifact_id == absent.DIGEST:
        return None
    url = url_of(request, "download_revision", revision_id=revision.pk)
    return {
        "id": revision.pk,
        "number": revision.number,
        "digest": revision.artifact_id,
        "url": url,
    }


def describe_transcript(request: ApiRequest, transcript: Transcript) -> dict[str, Any]:
    url = url_of(request, "download_transcript", transcript_id=transcript.pk)
    return {**vars(transcript), "sha256": transcript.blob, "url": url}


@operations.declare("GET", RUNS, Need.CONFIGURATION, schemas.RunPage)
def list_runs(
    request: ApiRequest, slug: str, name: Name, cursor: paging.Cursor, limit: paging.Limit
) -> dict[str, Any]:
    """The runs, with their configurations and files.

    The oldest comes first. Scores and costs are in the table `runs`.
    """
    runs = runs_of(request).filter(name=name) if name else runs_of(request)
    found, page = paging.by_id(request, runs, cursor, limit)
    return {**page, "items": [describe_run(request, run) for run in found]}


@operations.declare(
    "POST",
    RUNS,
    Need.CONFIGURATION,
    {201: schemas.PushedRun, 200: schemas.PushedRun, 409: schemas.Error},
)
def push_run(
    request: ApiRequest,
    slug: str,
    run: Annotated[NewRun, Body()],
    artifact: ArtifactPart,
    transcripts: TranscriptParts,
) -> Status[dict[str, Any]]:
    """Push a run, with its artifact and transcripts.

    Safe to retry: the first push gets 201, and the same one again gets 200 and changes nothing.
    A different one under the same name gets 409. The smoke test is queued.
    """
    pushed_runs.check(request.study, run)
    given, delivery = relay.read_result(artifact, transcripts)
    pushed = pushed_runs.push_run(request.study, run, given, delivery.contents, actor=request.user)
    warnings = list(delivery.warnings)
    if not given.artifact:
        warnings.append("The run has no artifact, so nobody can grade it here.")
    described = describe_run(request, runs_of(request).get(pk=pushed.run.pk))
    warnings += pushed_runs.doubts_about(pushed.run)
    return Status(201 if pushed.is_new else 200, {**described, "warnings": warnings})


@operations.declare("GET", RUNS + "/{run_id}", Need.CONFIGURATION, schemas.Run)
def get_run(request: ApiRequest, slug: str, run_id: int) -> dict[str, Any]:
    """One run."""
    return describe_run(request, get_object_or_404(runs_of(request), pk=run_id))


@operations.declare("POST", RUNS + "/{run_id}/rename", Need.CONFIGURATION, schemas.Run)
def rename_run(
    request: ApiRequest, slug: str, run_id: int, run: Annotated[schemas.NewName, Body()]
) -> dict[str, Any]:
    """Give a run another name."""
    rename(get_object_or_404(request.study.runs, pk=run_id), run.name, actor=request.user)
    return get_run(request, slug, run_id)


@operations.declare(
    "GET",
    "/studies/{slug}/revisions/{revision_id}.zip",
    Need.CONFIGURATION,
    None,
    ["application/zip"],
)
def download_revision(request: ApiRequest, slug: str, revision_id: int) -> HttpResponseBase:
    """Download a revision's artifact."""
    found = get_object_or_404(Revision, run__study=request.study, pk=revision_id)
    return downloads.send_revision(request, found)


@operations.declare(
    "GET",
    "/studies/{slug}/transcripts/{transcript_id}",
    Need.CONFIGURATION,
    None,
    [downloads.BYTES],
)
def download_transcript(request: ApiRequest, slug: str, transcript_id: int) -> HttpResponseBase:
    """Download a transcript, byte for byte as it came."""
    found = get_object_or_404(Transcript, run__study=request.study, pk=transcript_id)
    return downloads.send_transcript(request, found)
