"""The pictures and downloads of gradings and findings, for those who may read the artifacts."""

from django.http import Http404, HttpResponse

from benchmark.artifacts import blobs
from benchmark.artifacts.models import Revision
from benchmark.probes.models import FindingEvidence
from benchmark.sandbox import known_secrets
from benchmark.studies.models import Study
from grading.access.inert import TEXT, inert_file
from grading.scoring.models import Evidence, Grading, Screenshot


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
    return _sent(file, grading.run_id)


def send_of_a_finding(revision: Revision, digest: str) -> HttpResponse:
    of_it = FindingEvidence.objects.filter(finding__probing__revision=revision)
    return _sent(of_it.filter(blob=digest).first(), revision.run_id)


def _sent(file: Evidence | Screenshot | FindingEvidence | None, run_id: int) -> HttpResponse:
    if file is None:
        raise Http404
    content = blobs.read(file.blob)
    if file.content_type == TEXT:
        content = known_secrets.of_runs([run_id]).hide_in_file(content)
    return inert_file(content, file.content_type, file.blob[:12])
