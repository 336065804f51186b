"""Adding and editing a probe, and trying it on one run."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Exists, F, OuterRef, Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from benchmark.agents.providers import PROVIDERS
from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput, decode
from benchmark.probes import actions, agent_settings, image, scripts
from benchmark.probes.models import UNFINISHED, Probe, Probing
from benchmark.sandbox.models import FAILED, SmokeTest, Status
from benchmark.studies.models import Study, Task
from benchmark.wording import count
from grading.access.permissions import Need, SignedInRequest, requires
from grading.access.views import shows_a_form
from grading.console.probe_forms import AgentForm, ProbeForm, ScriptForm, TrialForm, as_script
from grading.console.probes import number_in, probe_of
from grading.scoring.probes import free_name
from grading.scoring.shown_evidence import IN_FULL
from grading.studies import probes
from grading.studies.probe_board import Board, may_cost
from grading.studies.shown_findings import shown_probings
from grading.studies.starter_script import starter_for

Kind = Probe.Kind
MOST_OFFERED = 300  # Runs to try it on. Any other is reached from its own page.


@requires(Need.CONFIGURATION)
@shows_a_form
def add(request: SignedInRequest, study: Study, key: str) -> HttpResponse:
    task, kind = get_object_or_404(study.tasks, key=key), request.GET.get("kind", Kind.AGENT)
    if request.method == "POST" and kind in ("built-in", Kind.SCRIPT):
        return _add_script(request, task, kind)
    if kind not in (Kind.AGENT, Kind.OUTSIDE):
        raise Http404
    probe = Probe(task=task, kind=kind, name=free_name(task, kind))
    probe.most_seconds = agent_settings.MOST_SECONDS
    return _form_page(request, probe)


def _add_script(request: SignedInRequest, task: Task, kind: str) -> HttpResponse:
    slug = request.standing.slug
    if kind == Kind.SCRIPT:
        return redirect("edit-probe", slug, probes.begin_script(task, request.user).pk)
    try:
        return redirect("probe", slug, probes.accept_built_in(task, request.user).pk)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("probes", slug)


@requires(Need.CONFIGURATION)
@shows_a_form
def edit(request: SignedInRequest, study: Study, probe_id: int) -> HttpResponse:
    return _form_page(request, probe_of(study, probe_id))


def _form_page(request: SignedInRequest, probe: Probe) -> HttpResponse:
    last = _last_trial(probe)
    form = _form_for(request, probe, last)
    if form.is_valid():
        try:
            saved = _save(request, form)
        except BadInput as error:
            form.add_error(None, forms.ValidationError(error.problems))
        else:
            return redirect("probe", request.standing.slug, saved.pk)
    number = Board(probe).to_probe().count()
    is_new = not probe.pk or probes.is_draft(probe)
    is_since_saving = last and (not last.finished_at or last.finished_at > probe.changed_at)
    tried = last.trial_script if last and is_since_saving else ""
    context = {
        "form": form,
        "probe": probe,
        "task": probe.task,
        "number": number,
        "costs": may_cost(probe, number),
        "is_new": is_new,
        "stays_paused": probe.kind == Kind.AGENT if is_new else probe.paused,
        "is_switched_off": not image.is_wanted(),
        "has_no_key": not settings.TEAM and not any(e.is_set_up for e in PROVIDERS.values()),
        "has_other_text": not form.is_bound and tried not in ("", form.initial.get("script")),
    }
    if probe.pk and probe.kind != Kind.OUTSIDE:
        chosen = number_in(request.GET.get("revision", "")) or (last.revision_id if last else 0)
        context |= {"revisions": _to_try_on(probe, chosen), **_trial_context(probe, last)}
    page = "probe_script" if probe.kind == Kind.SCRIPT else "probe_form"
    return render(request, f"console/{page}.html", context)


def _form_for(request: SignedInRequest, probe: Probe, last: Probing | None) -> ProbeForm:
    data = request.POST or None
    if probe.kind != Kind.SCRIPT:
        return (AgentForm if probe.kind == Kind.AGENT else ProbeForm)(data, probe)
    tried = last.trial_script if last else ""
    text = (tried if "tried" in request.GET else "") or probe.script or tried
    return ScriptForm(data, probe, text or starter_for(probe.task.criteria.active()))


def _save(request: SignedInRequest, form: ProbeForm) -> Probe:
    probe, values, others = form.probe, form.values(), form.other_tasks()
    if probe.kind != Kind.OUTSIDE:
        values["paused"] = "paused" in request.POST
    saved = probes.save_probe(probe, request.user, also_for=others, **values)
    said = "The probe is saved, and paused." if saved.paused else "The probe is saved."
    if not saved.paused and (why := agent_settings.missing_key(saved)):
        messages.warning(request, f"Its agent cannot run yet. {why.replace('`', '')}")
    elif under_way := Board(saved).summary.under_way:
        said += f" It has begun on {count(under_way, 'revision')}."
    if others:
        said += f" It was also added to {count(len(others), 'other task')}."
    messages.success(request, said)
    return saved


def _to_try_on(probe: Probe, chosen: int) -> list[Revision]:
    """The chosen one comes first, and then the first deliveries that are known to start."""
    tests = SmokeTest.objects.filter(revision=OuterRef("pk"))
    starts = Exists(tests.filter(status=Status.READY))
    found = Revision.objects.filter(Q(number=0) | Q(pk=chosen), run__task=probe.task_id)
    found = found.exclude(artifact=absent.DIGEST).select_related("run")
    found = found.annotate(starts=starts, is_chosen=Q(pk=chosen))
    failed = tests.filter(status__in=FAILED).exclude(status=Status.ENVIRONMENT_FAULT)
    found = found.annotate(fails_to_start=~starts & Exists(failed))
    return list(found.order_by("-is_chosen", "-starts", "run__name")[:MOST_OFFERED])


def _last_trial(probe: Probe) -> Probing | None:
    if not probe.pk:
        return None
    return (
        probe.probings.filter(trial=True).order_by(F("finished_at").desc(nulls_first=True)).first()
    )


@requires(Need.CONFIGURATION)
@shows_a_form
def trial(request: SignedInRequest, study: Study, probe_id: int) -> HttpResponse:
    """It answers with the part beside the editor, so the editor's text stays as it is."""
    probe, problems = probe_of(study, probe_id), []
    trials = probe.probings.filter(trial=True)
    found = trials.filter(revision=number_in(request.GET.get("revision", ""))).first()
    if "stop" in request.POST:
        actions.withdraw(trials.filter(revision=number_in(request.POST["stop"])))
    elif request.method == "POST":
        try:
            found = _try(request, probe)
        except BadInput as error:
            problems = error.problems
    context = {"probe": probe, "problems": problems, **_trial_context(probe, found)}
    return render(request, "console/probe_trial.html#trial", context)


def _try(request: SignedInRequest, probe: Probe) -> Probing:
    revisions = Revision.objects.filter(run__task=probe.task_id)
    revision = revisions.filter(pk=number_in(request.POST.get("revision", ""))).first()
    if revision is None:
        raise BadInput("That run is no longer there. Choose another.")
    if probe.kind != Kind.SCRIPT:
        return probes.try_on(probe, request.user, revision)
    form = TrialForm(request.POST)
    if not form.is_valid():
        raise BadInput(*map(str, form.errors["script"]))
    return probes.try_on(probe, request.user, revision, form.cleaned_data["script"])


def _trial_context(probe: Probe, trial: Probing | None) -> dict[str, Any]:
    if trial is None:
        return {}
    if trial.status in UNFINISHED:
        tried = len(scripts.keys_in(trial.trial_script)) or probe.task.criteria.active().count()
        return {"trial": trial, "to_try": tried}
    own = probe.probings.filter(pk=trial.pk)
    return {"trial": trial, "tried": shown_probings(probe.task.study, own, most=IN_FULL)[0]}


@requires(Need.CONFIGURATION)
@require_POST
def read_file(request: SignedInRequest, study: Study) -> HttpResponse:
    """A script file's text, for the editor, however the file was saved."""
    file, problem = request.FILES.get("file"), ""
    most = 4 * scripts.LONGEST
    text = as_script(decode(file.read(most))) if file else ""
    if not text.strip():
        problem = "That file is empty."
    elif "\0" in text:
        problem = "That file is not text. Choose a Python file."
    elif len(text) > scripts.LONGEST or (file and (file.size or 0) > most):
        problem = f"That file is too long. A script has at most {scripts.LONGEST:,} characters."
    return HttpResponse(
        problem or text, "text/plain; charset=utf-8", status=409 if problem else 200
    )
