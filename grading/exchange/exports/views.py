"""What the Export page shows."""

import shlex
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from benchmark.inputs import BadInput
from benchmark.probes.models import Probe
from benchmark.studies.actions import has_corrections
from benchmark.studies.models import Study
from grading.access.permissions import Need, SignedInRequest, requires
from grading.accounts.models import Person
from grading.exchange.checked_zip import chunks_of
from grading.exchange.downloads import streamed
from grading.exchange.exports import actions, prepared
from grading.exchange.exports.catalogue import TABLES
from grading.exchange.exports.formats import FORMATS
from grading.exchange.exports.models import BUNDLE, COMPLETE, RESULTS
from grading.reports.controls import Choice
from grading.reports.data.selection import TASK, Factors, Where, where_from_query, where_to_query
from grading.reports.render.wording import UNKNOWN


@requires(Need.RESULTS)
@require_GET
def export_page(request: SignedInRequest, study: Study) -> HttpResponse:
    try:
        context = _export_context(study, **_terms(request))
    except BadInput as error:
        context = _export_context(study, "blinded" in request.GET, {})
        context["problem"] = str(error)
    context |= _prepared_context(request.user, study)
    return render(request, "exchange/export.html", context)


@requires(Need.RESULTS)
@require_GET
def download(request: SignedInRequest, study: Study, table: str, format: str) -> HttpResponseBase:
    if table not in TABLES or format not in FORMATS:
        raise Http404
    try:
        terms = _terms(request)
        chunks = actions.download(study, table, format, **terms, actor=request.user)
    except BadInput as error:
        return _back(request, study, str(error))
    name = actions.file_name(study, table, format, blinded=terms["blinded"])
    return streamed(request, chunks, name, FORMATS[format].content_type)


@requires(Need.RESULTS)
@require_POST
def prepare_table(request: SignedInRequest, study: Study, table: str, format: str) -> HttpResponse:
    if table not in TABLES or format not in FORMATS:
        raise Http404
    try:
        prepared.prepare(study, table, format, **_terms(request), actor=request.user)
    except BadInput as error:
        return _back(request, study, str(error))
    return _back(request, study)


@requires(Need.CONFIGURATION)  # It holds artifacts and transcripts.
@require_POST
def prepare_bundle(request: SignedInRequest, study: Study) -> HttpResponse:
    prepared.prepare(
        study, BUNDLE, COMPLETE if "complete" in request.POST else "zip", actor=request.user
    )
    return _back(request, study)


@requires(Need.RESULTS)
@require_POST
def prepare_results(request: SignedInRequest, study: Study) -> HttpResponse:
    prepared.prepare(study, BUNDLE, RESULTS, actor=request.user)
    return _back(request, study)


@requires(Need.RESULTS)
@require_GET
def prepared_list(request: SignedInRequest, study: Study) -> HttpResponse:
    context = _prepared_context(request.user, study)
    return render(request, "exchange/prepared.html", context)


@requires(Need.RESULTS)
@require_GET
def download_prepared(request: SignedInRequest, study: Study, export_id: int) -> HttpResponseBase:
    ready = prepared.exports_for(request.user, study).filter(state=prepared.State.READY)
    export = get_object_or_404(ready, pk=export_id)
    try:
        content = export.path.open("rb")
    except FileNotFoundError:
        prepared.discard(export)
        return _back(request, study, "That file is no longer on the server. Prepare it again.")
    table, format, blinded = export.table, export.format, export.blinded
    actions.log_download(
        study, table, format, blinded=blinded, where=export.where, actor=request.user
    )
    name = actions.file_name(study, table, format, blinded=blinded)
    kind = "application/zip" if table == BUNDLE else FORMATS[format].content_type
    response = streamed(request, chunks_of(content), name, kind)
    response["Content-Length"] = str(export.size)
    return response


@requires(Need.RESULTS)
@require_POST
def discard(request: SignedInRequest, study: Study, export_id: int) -> HttpResponse:
    prepared.discard(get_object_or_404(prepared.exports_for(request.user, study), pk=export_id))
    return _back(request, study)


def _terms(request: SignedInRequest) -> dict[str, Any]:
    return {"blinded": "blinded" in request.GET, "where": where_from_query(request.GET)}


def _back(request: SignedInRequest, study: Study, problem: str = "") -> HttpResponse:
    if problem:
        messages.error(request, problem)
    query = request.GET.urlencode()
    return redirect(reverse("export", args=[study.slug]) + (query and f"?{query}"))


def _query_of(blinded: bool, where: Where) -> str:
    query = urlencode([*where_to_query(where), *[("blinded", "")] * blinded])
    return query and f"?{query}"


def _export_context(study: Study, blinded: bool, where: Where) -> dict[str, Any]:
    factors = Factors(study)
    where = factors.spelled(where)
    tables, corrects = [], has_corrections(study.tasks.all())
    has_probe = Probe.objects.filter(task__study=study).exists()
    # Marks that were assisted elsewhere, or by a probe that is gone, still say so.
    was_probed = has_probe or study.gradings.exclude(findings="").exists()
    for table in TABLES.values():
        if (table.for_corrections and not corrects) or (table.for_probes and not has_probe):
            continue
        count = table.count(study, where, blinded=blinded)
        formats = [
            {"ending": ending, "label": each.label, "as_job": count > each.at_once}
            for ending, each in FORMATS.items()
            if not each.lacking
        ]
        columns = table.columns(study, blinded)
        used = [each for each in columns if corrects or not each.for_corrections]
        used = [each for each in used if was_probed or not each.for_probes]
        about = {"columns": used, "unused": len(columns) - len(used)}
        tables.append({"table": table, "count": count, "formats": formats, **about})
    words = ["firsttry", "export", study.slug, "--table", "marks", *["--blinded"] * blinded]
    words += [word for _, each in where_to_query(where) for word in ("--where", each)]
    return {
        "tables": tables,
        "blinded": blinded,
        "where": where,
        "only": [(factor, [x or UNKNOWN for x in levels]) for factor, levels in where.items()],
        "filters": _filters(factors, where),
        "query": _query_of(blinded, where),
        "plain_query": _query_of(False, where),
        "blinded_query": _query_of(True, where),
        "lacking": [each.lacking for each in FORMATS.values() if each.lacking],
        "command": shlex.join([*words, "-o", "marks.csv"]),
    }


def _filters(factors: Factors, where: Where) -> list[dict[str, Any]]:
    """As the report's menus, but with plain titles, since a change does not draw them again."""
    menus = []
    for factor, known in factors.selectable.items():
        is_task = factor == TASK and factors.task_is_factor
        if not is_task or len(known) > 1 or factor in where:
            levels = [*sorted(known, key=str.casefold), *[""] * (not is_task)]
            chosen = where.get(factor, ())
            choices = [Choice(f"{factor}={x}", x or UNKNOWN, x in chosen) for x in levels]
            menus.append({"name": "where", "title": factor, "choices": choices})
    return menus


def _prepared_context(person: Person, study: Study) -> dict[str, Any]:
    exports = list(prepared.exports_for(person, study))
    files = [
        {
            "export": each,
            "name": actions.file_name(study, each.table, each.format, blinded=each.blinded),
            "only": [text for _, text in where_to_query(each.where)],
            "stage": prepared.stage_of(each),
        }
        for each in exports
    ]
    waiting = any(each.state == prepared.State.WAITING for each in exports)
    return {"files": files, "waiting": waiting}
