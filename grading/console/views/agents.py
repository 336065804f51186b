"""Which agent each run has, and whether it can be resumed."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize

from benchmark.agents import doctor
from benchmark.agents.resuming import why_not_resumable, with_first_transcripts
from benchmark.agents.settings import TITLES
from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.accounts.access import Need, SignedInRequest, requires
from grading.accounts.views import shows_a_form
from grading.console.agent_actions import set_agent
from grading.console.agent_forms import AgentForm

RUNS_PER_PAGE = 50


@requires(Need.CONFIGURATION)
@shows_a_form
def agents(request: SignedInRequest, study: Study, run_id: int | None = None) -> HttpResponse:
    run = None if run_id is None else get_object_or_404(study.runs, pk=run_id)
    form = AgentForm(request.POST or None, study, run)
    if form.is_valid():
        try:
            agent, settings = form.chosen_agent(), form.settings()
            count = set_agent(study, form.runs(), agent, settings, actor=request.user)
        except BadInput as error:
            form.add_error(None, forms.ValidationError(error.problems))
        else:
            messages.success(request, f"Changed {count:,} run{pluralize(count)}.")
            return redirect("agents", study.slug)
    runs = with_first_transcripts(study.runs.all())
    page = Paginator(runs, RUNS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "form": form,
        "chosen": run,
        "page": page,
        "rows": [(r, TITLES.get(r.agent, r.agent), why_not_resumable(r)) for r in page],
        "checks": doctor.examine(),
    }
    return render(request, "console/agents.html", context)
