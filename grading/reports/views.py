from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from benchmark.studies.models import Study
from grading.accounts.access import Need, SignedInRequest, requires


@requires(Need.RESULTS)
@require_safe
def report(request: SignedInRequest, study: Study) -> HttpResponse:
    return render(request, "base.html")
