from django.http import HttpResponse
from django.shortcuts import render

from benchmark.studies.models import Study
from grading.accounts.access import Need, SignedInRequest, requires
from grading.accounts.views import shows_a_form
from grading.console.checklist import checklist_of, finish


@requires(Need.MANAGE)
@shows_a_form
def checklist(request: SignedInRequest, study: Study) -> HttpResponse:
    """The fragment. A POST, from its own button or from the first report, puts it away."""
    if request.method == "POST":
        finish(study)
        return HttpResponse()
    return render(
        request, "console/checklist.html", {"checklist": checklist_of(study, request.standing)}
    )
