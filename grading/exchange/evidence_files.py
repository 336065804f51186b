"""The pictures and downloads of a grading, for those who may read the study's artifacts."""

from django.http import Http404, HttpResponse

from benchmark.artifacts import blobs
from benchmark.sandbox import known_secrets
from benchmark.studies.models import Study
from grading.access.inert import TEXT, inert_file
from grading.scoring.models import Grading, Screenshot


def grading_named(study: Study, name: str) -> Grading:
    """By its id in the tables, which stays the same wherever the study is moved."""
    found = study.gradings.filter(uid=name.removeprefix("g-")).select_related("run__task").first()
    if found is None or not name.startswith("g-"):
        raise Http404
    return found


def send(study: Study, name: str, digest: str) -> HttpResponse:
    grading = grading_named(study, name)
    found = grading.evidence.filter(blob=digest).first()
    file = found or Screenshot.objects.filter(mark__grading=grading, blob=digest).first()
    if file is None:
        raise Http404
    content = blobs.read(digest)
    if file.content_type == TEXT:
        content = known_secrets.of_runs([grading.run_id]).hide_in_file(content)
    return inert_file(content, file.content_type, digest[:12])
