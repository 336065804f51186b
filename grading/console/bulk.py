"""Changing many runs at once, from the run list and from the list of batches."""

from collections.abc import Callable
from functools import partial

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from benchmark.wording import count
from grading.access.permissions import Need, SignedInRequest, requires
from grading.reports.data.selection import Factors, where_from_query
from grading.studies import bulk
from grading.studies.batches import batches_of
from grading.studies.run_list import RunList, digest_of
from grading.studies.workload import Workloads

BATCHES_PER_PAGE, CHANGES_SHOWN = 25, 10
# By action: what it does with the runs, and what is said afterwards.
PLAIN: dict[str, tuple[Callable[..., bulk.Done], str]] = {
    "include": (bulk.include, "Included {} again."),
    "comparable": (partial(bulk.set_cost_comparable, value=True), "Costs now count for {}."),
    "not-comparable": (
        partial(bulk.set_cost_comparable, value=False),
        "Costs no longer count for {}.",
    ),
    "open": (partial(bulk.set_availability, value="open"), "Opened {} for grading."),
    "close": (
        partial(bulk.set_availability, value="closed"),
        "Closed {} for grading. Open gradings go on, and the figures stay.",
    ),
    "default": (partial(bulk.set_availability, value=""), "The default now decides for {}."),
    "first": (partial(bulk.set_order, place="first"), "Put {} first for graders."),
    "last": (partial(bulk.set_order, place="last"), "Put {} last for graders."),
    "usual": (partial(bulk.set_order, place=""), "Put {} back in the usual order."),
}
ABOUT_THE_POOL = ("open", "close", "default", "first", "last", "usual")


@requires(Need.CONFIGURATION)
@require_safe
def batches(request: SignedInRequest, study: Study) -> HttpResponse:
    found = batches_of(study)
    context = {
        "batches": found,
        "page": Paginator(found.rows, BATCHES_PER_PAGE).get_page(request.GET.get("page")),
        "taken_back": bulk.TAKEN_BACK,
        "can_filter": Factors(study).batch_is_label,
        "changes": bulk.changes_of(study).defer("after", "before")[:CHANGES_SHOWN],
    }
    return render(request, "console/batches.html" + "#board" * bool(request.htmx), context)


@requires(Need.CONFIGURATION)
@require_POST
def change_runs(request: SignedInRequest, study: Study) -> HttpResponse:
    back = _way_back(request, study)
    try:
        with bulk.runs_held(study):  # So that they stay those that were counted.
            done, words = _change(request, study, _chosen(study, request.POST))
    except BadInput as error:
        messages.error(request, f"Nothing was changed. {error}")
        return redirect(back)
    _say(request, study, done, words)
    is_from_the_list = not back.startswith(reverse("batches", args=[study.slug]))
    if is_from_the_list and request.POST["action"] in ABOUT_THE_POOL:
        messages.warning(request, Workloads(study).giveaway())  # A blank message is dropped.
    return redirect(_still_valid(study, back) if is_from_the_list else back)


@requires(Need.CONFIGURATION)
@require_POST
def take_back(request: SignedInRequest, study: Study, entry_id: int) -> HttpResponse:
    entry = get_object_or_404(bulk.changes_of(study), pk=entry_id)
    words = "Did it again for {}." if entry.action == bulk.TAKEN_BACK else "Took it back for {}."
    try:
        _say(request, study, bulk.take_back(entry, actor=request.user), words)
    except BadInput as error:
        messages.error(request, f"Nothing was changed. {error}")
    return redirect(_still_valid(study, _way_back(request, study)))


def _chosen(study: Study, form: QueryDict) -> list[int]:
    """A whole batch, all that a filter keeps, or the rows that were ticked."""
    if "batch" in form:
        ids = list(
            study.runs.filter(batch=form.get("batch", "").replace("\0", "")).values_list(
                "pk", flat=True
            )
        )
    elif form.get("all"):
        ids = RunList(study, QueryDict(form.get("filter", ""))).matching(in_order=False)
    else:
        ticked = {int(each) for each in form.getlist("run") if each.isdecimal() and len(each) < 18}
        if not ticked:
            raise BadInput("Tick the runs to change first.")
        ids = list(study.runs.filter(pk__in=ticked).values_list("pk", flat=True))
        if len(ids) < len(ticked):
            raise BadInput("Some of the ticked runs have been deleted. Choose again.")
        return ids
    if digest_of(ids) != form.get("counted"):
        raise BadInput(
            f"The runs are no longer those that the page counted: there are now {len(ids):,}. "
            "Look at them, and choose again."
        )
    return ids


def _change(request: SignedInRequest, study: Study, ids: list[int]) -> tuple[bulk.Done, str]:
    action, text, actor = (
        request.POST.get("action", ""),
        request.POST.get("value", ""),
        request.user,
    )
    if action in PLAIN:
        act, words = PLAIN[action]
        return act(study, ids, actor=actor), words
    if action == "exclude":
        return bulk.exclude(study, ids, text[:2000], actor=actor), "Excluded {}."
    if action in ("batch", "rename"):
        entry = bulk.RENAMED if action == "rename" else bulk.BATCH
        return bulk.set_batch(study, ids, text, actor=actor, action=entry), "Set the batch of {}."
    if action.startswith(bulk.LEVEL):
        factor = action.removeprefix(bulk.LEVEL)
        return bulk.set_level(study, ids, factor, text, actor=actor), "Set the level of {}."
    raise BadInput("Choose what to do with the runs.")


def _say(request: SignedInRequest, study: Study, done: bulk.Done, words: str) -> None:
    if done.entry is None:
        messages.info(request, f"Nothing was changed. {done.remark or 'The runs were so already.'}")
        return
    said = f"{words.format(count(done.changed, 'run'))} {done.remark}".strip()
    undo = reverse("take-back", args=[study.slug, done.entry.pk])
    undo += "#again" if done.entry.action == bulk.TAKEN_BACK else ""
    messages.success(request, said, extra_tags=undo)  # The page makes a button of it.


def _way_back(request: SignedInRequest, study: Study) -> str:
    back, runs = request.POST.get("back", ""), reverse("runs", args=[study.slug])
    return back if back.startswith(runs) and back.isprintable() else runs


def _still_valid(study: Study, address: str) -> str:
    """Its filter may name a batch that the change has just done away with."""
    path, _, query = address.partition("?")
    try:
        Factors(study).spelled(where_from_query(QueryDict(query)))
    except BadInput:
        return path
    return address
