"""The relay queue, for a harness that stands in for the lead."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from ninja import Status
from ninja.params.functions import Body

from benchmark.artifacts.intake import Contents
from benchmark.studies.models import Route
from grading.access.permissions import Need
from grading.api import paging, runs, schemas
from grading.api.operations import ApiRequest, Operations
from grading.exchange.pushed.runs import FILE_PARTS, are_the_same_files
from grading.scoring import relay
from grading.scoring.corrections import Answer
from grading.scoring.models import Correction
from grading.scoring.refusals import Conflict, Stale

operations = Operations(tags=["Corrections"])

ALL = "/studies/{slug}/corrections"
ONE = ALL + "/{correction_id}"
CHANGED = {200: schemas.Correction, 409: schemas.Error}


def _find(request: ApiRequest, correction_id: int) -> Correction:
    relayed = Correction.objects.filter(grading__study=request.study, route=Route.RELAY)
    return get_object_or_404(relayed, pk=correction_id)


def _describe(request: ApiRequest, corrections: Sequence[Correction]) -> list[dict[str, Any]]:
    run_of = runs.runs_of(request).in_bulk({each.grading.run_id for each in corrections})
    return [
        {
            "id": each.pk,
            "state": each.state,
            "message": item.message,
            "criteria": [criterion.key for criterion in each.criteria.all()],
            "run": runs.describe_run(request, run_of[each.grading.run_id]),
            "asked_of": runs.describe_revision(request, each.asked_of),
            "conversation": [runs.describe_transcript(request, one) for one in item.conversation],
            "result": runs.describe_revision(request, each.result),
            "taken_up_by": each.taken_up_by or None,
            "fault": each.fault or None,
            "sent_at": each.sent_at,
        }
        for each, item in zip(corrections, map(relay.item_of, corrections), strict=True)
    ]


@operations.declare("GET", ALL, Need.CONFIGURATION, schemas.CorrectionPage)
def list_waiting_corrections(
    request: ApiRequest, slug: str, cursor: paging.Cursor, limit: paging.Limit
) -> dict[str, Any]:
    """The corrections that wait in the relay queue.

    Those that have been taken up are among them. The table `corrections` has all that were sent.
    """
    found, page = paging.by_id(request, relay.waiting(request.study), cursor, limit)
    return {**page, "items": _describe(request, found)}


@operations.declare("GET", ONE, Need.CONFIGURATION, schemas.Correction)
def get_correction(request: ApiRequest, slug: str, correction_id: int) -> dict[str, Any]:
    """One correction that is, or was, in the relay queue."""
    return _describe(request, [_find(request, correction_id)])[0]


@operations.declare("POST", ONE + "/take-up", Need.CONFIGURATION, CHANGED)
def take_up_correction(request: ApiRequest, slug: str, correction_id: int) -> dict[str, Any]:
    """Take a correction up, before giving it to the agent.

    The grader can then no longer withdraw it, and another person who tries gets 409. Safe to retry.
    """
    relay.take_up(_find(request, correction_id), request.user)
    return get_correction(request, slug, correction_id)


@operations.declare("POST", ONE + "/put-back", Need.CONFIGURATION, CHANGED)
def put_back_correction(request: ApiRequest, slug: str, correction_id: int) -> dict[str, Any]:
    """Put a correction back, for someone else to take up."""
    relay.put_back(_find(request, correction_id), request.user)
    return get_correction(request, slug, correction_id)


@operations.declare(
    "POST",
    ONE + "/result",
    Need.CONFIGURATION,
    {201: schemas.AnsweredCorrection, 200: schemas.AnsweredCorrection, 409: schemas.Error},
)
def post_result(
    request: ApiRequest,
    slug: str,
    correction_id: int,
    result: Annotated[schemas.NewResult, Body()],
    artifact: runs.ArtifactPart,
    transcripts: runs.TranscriptParts,
) -> Status[dict[str, Any]]:
    """Post the corrected artifact as the next revision.

    It takes the artifact, transcripts, or both, and the grader is told. Safe to retry: the first
    result gets 201, and the same one again gets 200 and changes nothing. A different one, or one
    for another revision or a withdrawn correction, gets 409.
    """
    correction = _find(request, correction_id)
    files, delivery = relay.read_result(artifact, transcripts)
    warnings = delivery.warnings
    answer = replace(files, reply=result.reply, spend=result.usage.spend())
    status = 201
    try:
        relay.bring_result(correction, answer, request.user, asked_of=result.asked_of)
    except Stale:
        correction.refresh_from_db()
        if correction.state != Correction.State.ANSWERED:
            raise
        _check_is_repeat(correction, answer, delivery.contents, result.asked_of)
        status = 200
    return Status(status, {**get_correction(request, slug, correction_id), "warnings": warnings})


def _check_is_repeat(
    correction: Correction, answer: Answer, contents: Contents, asked_of: int
) -> None:
    usage, kept = correction.usage, correction.transcripts.all()
    same = {
        "asked_of": asked_of == correction.asked_of_id,
        "artifact": answer.artifact == (correction.result and correction.result.artifact),
        "transcripts": {each.blob for each in answer.transcripts} == {each.blob for each in kept},
        "reply": answer.reply == correction.reply,
        "usage": answer.spend == (usage.spend if usage and not usage.from_transcripts else None),
    }
    is_changed = not (same["artifact"] and same["transcripts"])
    if is_changed and are_the_same_files(answer, contents, correction.result, kept):
        same |= dict.fromkeys(FILE_PARTS, True)
    if differing := [name for name in same if not same[name]]:
        raise Conflict(
            "Nothing was changed: this correction has a result already, which differs in: "
            f"{', '.join(differing)}."
        )
