"""A mark's own page, and its files.

The page names the run and the grader, so it is for those who may read results. A grader or an
adjudicator who is sent the address finds nothing there, not even a way to their own page of the
run: that would tie their code to whatever they were told along with the address.
"""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from benchmark.studies.models import Study
from grading.access.permissions import Need, SignedInRequest, requires
from grading.exchange import evidence_files
from grading.studies.mark_story import story_of


@requires(Need.RESULTS)
@require_safe
def mark(request: SignedInRequest, study: Study, grading: str, criterion: str) -> HttpResponse:
    found = evidence_files.grading_named(study, grading)
    judged = get_object_or_404(found.run.task.criteria, key=criterion)
    story = story_of(study, found, judged, with_files=request.standing.allows(Need.CONFIGURATION))
    context = {
        "story": story,
        "grading": found,
        "run": found.run,
        "criterion": judged,
        "scale": found.run.task.scale,
        "records": study.records_evidence,
        "link": request.build_absolute_uri(story.address),
    }
    return render(request, "console/mark.html", context)


@requires(Need.CONFIGURATION)
@require_safe
def file(request: SignedInRequest, study: Study, grading: str, file: str) -> HttpResponse:
    return evidence_files.send(study, grading, file)
