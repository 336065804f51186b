import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Annotated, Any

from django.http import HttpResponseBase
from ninja.params.functions import Path, Query

from grading.access.permissions import Need
from grading.api import paging, schemas
from grading.api.figures import Where
from grading.api.operations import ApiRequest, Operations
from grading.exchange import evidence_files
from grading.exchange.downloads import send_file, streamed
from grading.exchange.exports import actions
from grading.exchange.exports.catalogue import TABLES
from grading.exchange.exports.formats import FORMATS
from grading.exchange.exports.models import BUNDLE, RESULTS
from grading.reports.options import where_asked_for
from grading.scoring.evidence import EVIDENCE_TYPES

operations = Operations(tags=["Tables"])

ALL = "/studies/{slug}/tables"
Table = Annotated[str, Path(enum=list(TABLES))]
Format = Annotated[str, Path(enum=list(FORMATS))]
Blinded = Annotated[
    bool, Query(False, description="Leave out what gives the configuration away, and mask text.")
]
Limit = Annotated[int, Query(1_000, ge=1, le=10_000, description="The most rows on a page.")]


@operations.declare("GET", ALL, Need.RESULTS, schemas.Tables)
def list_tables(request: ApiRequest, slug: str, blinded: Blinded) -> dict[str, Any]:
    """The tables, and what each column means."""
    tables = [
        {**vars(table), "columns": list(map(vars, table.columns(request.study, blinded)))}
        for table in TABLES.values()
    ]
    return {"tables": tables, "formats": list(FORMATS)}


@operations.declare(
    "GET",
    ALL + "/{table}.{format}",
    Need.RESULTS,
    None,
    [each.content_type for each in FORMATS.values()],
)
def download_table(
    request: ApiRequest, slug: str, table: Table, format: Format, blinded: Blinded, where: Where
) -> HttpResponseBase:
    """Download a table as a file.

    It is the file that `firsttry export` writes. The download is logged.
    """
    chunks = _download(request, table, format, blinded, where)
    name = actions.file_name(request.study, table, format, blinded=blinded)
    return streamed(request, chunks, name, FORMATS[format].content_type)


@operations.declare(
    "GET", ALL + "/{table}", Need.RESULTS, {200: schemas.RowPage, 410: schemas.Error}
)
def read_table(
    request: ApiRequest,
    slug: str,
    table: Table,
    blinded: Blinded,
    where: Where,
    cursor: paging.Cursor,
    limit: Limit,
) -> dict[str, Any]:
    """Read a table, a page at a time.

    All pages come from one copy, made for the first page and kept for an hour after its last use.
    It is logged as one download.
    """
    if cursor:
        place = paging.PlaceInCopy(*paging.place_in(request, cursor))
    else:
        place = paging.take_copy(request.user, _download(request, table, "jsonl", blinded, where))
    rows, following = paging.read_copy(place, limit)
    listed = TABLES[table].columns(request.study, blinded)
    return {
        "total": place.total,
        "next": following and paging.next_url(request, following),
        # The copy's own, since a factor or measure may have been added meanwhile.
        "columns": list(rows[0]) if rows else [column.name for column in listed],
        "items": rows,
    }


@operations.declare(
    "GET",
    "/studies/{slug}/gradings/{grading}/files/{file}",
    Need.CONFIGURATION,
    None,
    EVIDENCE_TYPES,
)
def download_evidence(request: ApiRequest, slug: str, grading: str, file: str) -> HttpResponseBase:
    """Download a picture, or the text of a file that the app gave the grader.

    `grading` and `file` are the columns of those names in the table `evidence`.
    """
    return evidence_files.send(request.study, grading, file)


@operations.declare("GET", "/studies/{slug}/results.zip", Need.RESULTS, None, ["application/zip"])
def download_results(request: ApiRequest, slug: str) -> HttpResponseBase:
    """Download a bundle of results.

    It has no artifacts, transcripts or evidence, and gives the same report once it is imported.
    The download is logged.
    """
    from grading.exchange.bundles.writing import write_bundle  # Late: few processes need it.

    with ExitStack() as unless_sent:
        file = unless_sent.enter_context(tempfile.TemporaryFile())
        write_bundle(request.study, file, results_only=True)
        actions.log_download(request.study, BUNDLE, RESULTS, actor=request.user)
        unless_sent.pop_all()
    file.seek(0)
    name = actions.file_name(request.study, BUNDLE, RESULTS)
    return send_file(request, file, name, "application/zip")


def _download(
    request: ApiRequest, table: str, format: str, blinded: bool, where: list[str]
) -> Iterator[bytes]:
    study, chosen = request.study, where_asked_for(request.study, where)
    return actions.download(study, table, format, blinded=blinded, where=chosen, actor=request.user)
