"""One revision's findings, their files, and the page on which a lead decides about misses."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from benchmark.artifacts import blobs
from benchmark.inputs import BadInput
from benchmark.probes.models import FindingEvidence
from benchmark.sandbox import known_secrets
from benchmark.studies.models import Study
from grading.access.inert import TEXT, inert_file
from grading.access.permissions import Need, SignedInRequest, requires
from grading.console.probes import number_in, probe_of
from grading.scoring import misses
from grading.scoring.models import Miss
from grading.scoring.shown_evidence import IN_FULL
from grading.studies.missed import groups_of, missed_in
from grading.studies.probe_board import hidden_criteria
from grading.studies.shown_findings import shown_probings

CRITERIA_PER_PAGE = 10


@requires(Need.CONFIGURATION)
@require_safe
def of_revision(
    request: SignedInRequest, study: Study, probe_id: int, revision_id: int
) -> HttpResponse:
    probe = probe_of(study, probe_id)
    own = probe.probings.filter(revision=revision_id, trial=False)
    if not (found := shown_probings(study, own, most=IN_FULL)):
        raise Http404
    context = {"probe": probe, "probed": found[0], "hidden": hidden_criteria(probe)}
    return render(request, "console/probing.html" + "#found" * bool(request.htmx), context)


@requires(Need.CONFIGURATION)
@require_safe
def file(request: SignedInRequest, study: Study, blob: str) -> HttpResponse:
    own = FindingEvidence.objects.filter(finding__probing__probe__task__study=study, blob=blob)
    if not (found := list(own.values_list("content_type", "finding__probing__revision__run"))):
        raise Http404
    content_type, content = found[0][0], blobs.read(blob)
    if content_type == TEXT:
        content = known_secrets.of_runs({run for _, run in found}).hide_in_file(content)
    return inert_file(content, content_type, blob[:12])


@requires(Need.CONFIGURATION)
@require_safe
def miss_list(request: SignedInRequest, study: Study) -> HttpResponse:
    page = Paginator(groups_of(study), CRITERIA_PER_PAGE).get_page(request.GET.get("page"))
    context = {"page": page, "missed": missed_in(study, list(page))}
    return render(request, "console/misses.html", context)


@requires(Need.CONFIGURATION)
@require_POST
def decide(
    request: SignedInRequest, study: Study, probe_id: int, criterion_id: int
) -> HttpResponse:
    probe = probe_of(study, probe_id)
    criterion = get_object_or_404(probe.task.criteria, pk=criterion_id)
    decision, up_to = request.POST.get("decision", ""), number_in(request.POST.get("up_to", ""))
    try:
        misses.decide(probe, criterion, decision, request.user, up_to=up_to)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("misses", study.slug)
    its = f"The findings of {probe.name} for criterion {criterion.key}"
    if decision == Miss.Decision.HIDE:
        messages.success(request, f"{its} stay hidden from graders.")
    elif misses.hidden(probe).filter(criterion=criterion).exists():
        messages.warning(request, f"{its} are still hidden: it has missed again. Look at that too.")
    elif probe.outdated_for.filter(pk=criterion.pk).exists():
        messages.warning(request, f"{its} are still hidden, since the criterion has been reworded.")
    else:
        messages.success(request, f"{its} are no longer hidden.")
    return redirect("misses", study.slug)
