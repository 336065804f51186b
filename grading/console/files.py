"""A run's stored files, for leads."""

import io
from pathlib import PurePosixPath

from django.http import FileResponse, Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from benchmark.artifacts import removals, store
from benchmark.artifacts.models import Revision
from benchmark.studies.models import Study
from benchmark.transcripts.models import Transcript
from grading.access.permissions import Need, SignedInRequest, requires
from grading.exchange import downloads
from grading.exchange.downloads import BYTES, TEXT


@requires(Need.CONFIGURATION)
@require_safe
def file(request: HttpRequest, study: Study, run_id: int, revision_id: int) -> FileResponse:
    revision = get_object_or_404(Revision, run__study=study, run=run_id, pk=revision_id)
    if path := request.GET.get("left-out"):
        entries = [file for each in removals.load(revision.removed).paths for file in each.files]
    else:
        path, entries = request.GET.get("path"), store.entries(revision.artifact)
    entry = next((each for each in entries if each.path == path), None)
    if entry is None:
        raise Http404
    name = PurePosixPath(entry.path).name
    if entry.link:
        return downloads.send_file(
            request, io.BytesIO(f"A link to {entry.link}\n".encode()), name, TEXT
        )
    content_type = BYTES if b"\0" in store.read(entry, 8000) else TEXT
    return downloads.send_blob(request, entry.blob, name, content_type)


@requires(Need.CONFIGURATION)
@require_safe
def revision_zip(
    request: SignedInRequest, study: Study, run_id: int, revision_id: int
) -> FileResponse:
    revision = get_object_or_404(Revision, run__study=study, run=run_id, pk=revision_id)
    return downloads.send_revision(request, revision)


@requires(Need.CONFIGURATION)
@require_safe
def transcript(
    request: SignedInRequest, study: Study, run_id: int, transcript_id: int
) -> FileResponse:
    found = get_object_or_404(Transcript, run__study=study, run=run_id, pk=transcript_id)
    return downloads.send_transcript(request, found)
