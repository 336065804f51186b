from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.access.permissions import Need, SignedInRequest, requires
from grading.access.views import shows_a_form
from grading.reports.checks import actions
from grading.reports.checks.definitions import checks_of
from grading.reports.checks.forms import CheckForm
from grading.reports.checks.section import content
from grading.reports.data.criteria import criteria_of
from grading.reports.trust.data import has_probes
from grading.reports.views import section_page, with_charts


@requires(Need.RESULTS)
@require_safe
@with_charts
def checks(request: SignedInRequest, study: Study) -> HttpResponse:
    grouped = has_probes(study)  # Only their figures are per configuration.
    return section_page(
        request, study, "checks", content, template="checks/page.html", grouped=grouped
    )


# A check's name may tell what the study varies, so a sealed lead does not get here.
@requires(Need.CONFIGURATION)
@shows_a_form
def edit(request: SignedInRequest, study: Study, check_key: str | None = None) -> HttpResponse:
    back = reverse("checks", args=[study.slug], query=request.GET)
    criteria, known = criteria_of(study), checks_of(study)
    check = next((each for each in known if each.key == check_key), None)
    if check_key and not check:
        raise Http404
    if check and "remove" in request.POST:
        actions.remove(study, check, actor=request.user)
        messages.success(request, f"{'Reset' if check.built_in else 'Removed'} “{check.name}”.")
        return redirect(back)
    form = CheckForm(request.POST or None, criteria, check)
    if form.is_valid():
        try:
            actions.save(study, check_key, actor=request.user, **form.cleaned_data)
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Saved “{form.cleaned_data['name']}”.")
            return redirect(back)
    return render(request, "checks/edit.html", {"form": form, "check": check, "back": back})
