"""The list of a study's probes, one probe's page, and what a lead does there."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from benchmark.agents.settings import TITLES
from benchmark.inputs import BadInput
from benchmark.probes import agent_settings, image
from benchmark.probes.actions import can_run
from benchmark.probes.models import Probe
from benchmark.studies.models import Study
from benchmark.wording import count
from grading.access.permissions import Need, SignedInRequest, requires
from grading.access.views import shows_a_form
from grading.console.deleting import ask_to_delete
from grading.console.probe_forms import ShareForm
from grading.scoring import misses
from grading.studies import actions, probes
from grading.studies.probe_board import Board, attention_for, by_task, left_to_spend, may_cost

TASKS_PER_PAGE, REVISIONS_PER_PAGE = 20, 50
SEARCHED_FROM = 6  # Tasks.


def probe_of(study: Study, probe_id: int) -> Probe:
    return get_object_or_404(Probe.objects.select_related("task"), task__study=study, pk=probe_id)


def number_in(text: str) -> int:
    """0 for anything that is no row's id."""
    return int(text) if text.isdecimal() and len(text) < 18 else 0


@requires(Need.CONFIGURATION)
@shows_a_form
def probe_list(request: SignedInRequest, study: Study) -> HttpResponse:
    form = ShareForm(request.POST or None, initial={"withheld_percent": study.withheld_percent})
    if form.is_valid():
        actions.change_settings(study, actor=request.user, **form.cleaned_data)
        messages.success(request, "The share is saved. It applies to runs that nobody has begun.")
        return redirect(request.get_full_path())
    has_probe = Exists(Probe.objects.filter(task=OuterRef("pk")))
    tasks = study.tasks.defer("specification").order_by(has_probe.desc(), "pk")
    if search := request.GET.get("q", "").replace("\0", "").strip()[:200]:
        tasks = tasks.filter(Q(key__icontains=search) | Q(title__icontains=search))
    page = Paginator(tasks, TASKS_PER_PAGE).get_page(request.GET.get("page"))
    runnable = list(probes.runnable(study).defer("script"))
    paused = [each for each in runnable if each.paused]
    context = {
        "form": form,
        "running": len(runnable) - len(paused),
        "paused": len(paused),
        "may_spend": sum(map(left_to_spend, paused)),
        "share": study.withheld_percent,
        "page": page,
        "tasks": by_task(list(page)),
        "search": search,
        "has_many": study.tasks.count() >= SEARCHED_FROM,
        "has_probes": study.tasks.filter(has_probe).exists(),
        "has_misses": study.tasks.filter(probes__misses__isnull=False).exists(),
        "attention": attention_for(study),
        "is_switched_off": not image.is_wanted(),
    }
    return render(request, "console/probes.html" + "#tasks" * bool(request.htmx), context)


@requires(Need.CONFIGURATION)
@require_POST
def pause_or_resume_all(request: SignedInRequest, study: Study) -> HttpResponse:
    if "resume" in request.POST:
        probes.resume_all(study, request.user)
        messages.success(request, "Every script and agent runs again.")
    else:
        probes.pause_all(study, request.user)
        messages.success(request, "Every script and agent is paused.")
    return redirect("probes", study.slug)


@requires(Need.CONFIGURATION)
@require_safe
def probe(request: SignedInRequest, study: Study, probe_id: int) -> HttpResponse:
    probe, status = probe_of(study, probe_id), request.GET.get("status", "")
    board = Board(probe)
    page = Paginator(board.having(status), REVISIONS_PER_PAGE).get_page(request.GET.get("page"))
    runs_here = can_run(probe)
    may_run = runs_here and image.is_wanted()
    again = board.to_probe(status).count() if may_run else 0
    due = board.due().count() if may_run and probe.paused else 0
    missed = misses.waiting(study).filter(probe=probe).order_by().values("criterion").distinct()
    context = {
        "probe": probe,
        "task": probe.task,
        "board": board,
        "summary": board.summary,
        "status": status,
        "page": page,
        "rows": board.rows(list(page)),
        "may_run": may_run,
        "is_switched_off": runs_here and not may_run,
        "again": again,
        "again_costs": may_cost(probe, again),
        "fault_costs": may_cost(probe, board.with_faults().count()),
        "missing_key": agent_settings.missing_key(probe) if probe.agent else "",
        "due": due,
        "due_costs": may_cost(probe, due),
        "missed": missed.count(),
        "outdated": probe.outdated_for.active(),
        "shown_instead": probe.task.probes.filter(shown=True).exclude(pk=probe.pk).first(),
        "agent": TITLES.get(probe.agent, probe.agent),
        "most_dollars": agent_settings.most_dollars(probe),
        "api": request.build_absolute_uri(f"/api/v1/studies/{study.slug}/revisions"),
    }
    return render(request, "console/probe.html" + "#board" * bool(request.htmx), context)


@requires(Need.CONFIGURATION)
@require_POST
def act(request: SignedInRequest, study: Study, probe_id: int) -> HttpResponse:
    probe = probe_of(study, probe_id)
    try:
        said = _do(request, probe)
    except BadInput as error:
        messages.error(request, str(error))
    else:
        messages.success(request, said)
    return redirect(reverse("probe", args=[study.slug, probe_id], query=request.GET))


def _do(request: SignedInRequest, probe: Probe) -> str:
    actor, board = request.user, Board(probe)
    match request.POST.get("do", "").partition(":")[::2]:
        case "pause", _:
            stopped = probes.stop_probing(probe, actor)
            left = f" It stopped work on {count(stopped, 'revision')}." if stopped else ""
            return f"The probe is paused.{left}"
        case "resume", _:
            probes.change_probe(probe, actor, paused=False)
            return "The probe runs again, also on each new revision."
        case "show", _:
            probes.show_to_graders(probe, actor)
            return "Graders now see this probe's findings."
        case "hide", _:
            probes.show_to_graders(probe, actor, shown=False)
            return "Graders no longer see this probe's findings."
        case "confirm", which:
            criterion = get_object_or_404(probe.task.criteria, pk=number_in(which))
            probes.confirm_criterion(probe, criterion, actor)
            return f"The probe is confirmed for criterion {criterion.key}."
        case "again", "faults":
            revisions = board.with_faults()
        case "again", "listed":
            revisions = board.to_probe(request.GET.get("status", ""))
        case "again", which:
            revisions = board.having("").filter(pk=number_in(which))
        case _:
            raise BadInput("Choose one of the page's buttons.")
    return f"Probing {count(probes.probe_again(probe, actor, list(revisions)), 'revision')}."


@requires(Need.CONFIGURATION)
@shows_a_form
def delete(request: SignedInRequest, study: Study, probe_id: int) -> HttpResponse:
    probe = probe_of(study, probe_id)
    return ask_to_delete(
        request,
        ("probe", probe.name),
        probes.loss_of(probe),
        lambda: probes.delete_probe(probe, request.user),
        back=reverse("probe", args=[study.slug, probe_id]),
        onward=reverse("probes", args=[study.slug]),
    )
