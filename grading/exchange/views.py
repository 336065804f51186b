from django.http import HttpResponse
from django.shortcuts import render

from benchmark.studies.models import Study
from grading.accounts.access import Need, SignedInRequest, requires


@requires(Need.CONFIGURATION)
def import_page(request: SignedInRequest, study: Study) -> HttpResponse:
    return render(request, "base.html")


@requires(Need.RESULTS)
def export_page(request: SignedInRequest, study: Study) -> HttpResponse:
    return render(request, "base.html")
