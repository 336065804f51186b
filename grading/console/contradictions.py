"""The page on which a lead settles levels that were not what ran."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from benchmark.wording import count
from grading.access.permissions import Need, SignedInRequest, requires
from grading.access.views import shows_a_form
from grading.studies import contradictions as actions

MOST_SHOWN = 50


@requires(Need.CONFIGURATION)
@shows_a_form
def contradictions(request: SignedInRequest, study: Study) -> HttpResponse:
    problem = ""
    if request.method == "POST":
        try:
            messages.success(request, _settle(request, study))
        except BadInput as error:
            problem = str(error)
        else:
            return redirect("contradictions", study.slug)
    found = actions.contradictions_in(study)
    context = {"found": found[:MOST_SHOWN], "more": len(found[MOST_SHOWN:]), "problem": problem}
    return render(request, "console/contradictions.html", context)


def _settle(request: SignedInRequest, study: Study) -> str:
    form, actor = request.POST, request.user
    key = form.get("key", "")
    if "reason" in form:
        runs = actions.keep_level(study, key, form["reason"], actor=actor)
        return f"Kept the level of {count(runs, 'run')}."
    if "level" in form:
        done = actions.change_level(study, key, form["level"], actor=actor)
        return f"Set the level of {count(done.changed, 'run')}. {done.remark}".strip()
    if "exclude" in form:
        return f"Excluded {count(actions.exclude_runs(study, key, actor=actor).changed, 'run')}."
    runs = actions.unsettle(study, key, actor=actor)
    return f"The level of {count(runs, 'run')} counts as unknown again."
