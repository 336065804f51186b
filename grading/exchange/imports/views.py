from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from benchmark.artifacts import archives
from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.accounts.access import Need, SignedInRequest, requires
from grading.exchange.imports.actions import import_study
from grading.exchange.imports.forms import ImportForm


@requires(Need.CONFIGURATION)
@require_http_methods(["GET", "POST"])
def import_page(request: SignedInRequest, study: Study) -> HttpResponse:
    posted = request.method == "POST"
    form = ImportForm(study, *((request.POST, request.FILES) if posted else ()))
    dry_run = "dry_run" in request.POST
    context: dict[str, Any] = {"form": form, "dry_run": dry_run, "limits": archives.ARTIFACT_LIMITS}
    if form.is_valid():
        try:
            with archives.scratch() as scratch:
                context["summary"] = import_study(
                    study.slug, form.sources(scratch), scratch, actor=request.user, dry_run=dry_run
                )
        except BadInput as error:
            context["problems"] = error.problems
    elif posted:
        context["problems"] = [str(each) for errors in form.errors.values() for each in errors]
    # Only the result is replaced, so the chosen files stay chosen between a check and the import.
    partial = "#result" if posted and request.headers.get("HX-Request") else ""
    return render(request, f"exchange/import.html{partial}", context)
