from typing import Annotated, Any

from django.http import HttpResponseBase
from ninja.params.functions import Path, Query

from benchmark.inputs import BadInput
from grading.accounts.access import Need
from grading.exchange.api import paging, schemas, snapshots
from grading.exchange.api.operations import ApiRequest, Operations
from grading.exchange.exports import actions
from grading.exchange.exports.catalogue import TABLES
from grading.exchange.exports.formats import FORMATS
from grading.exchange.exports.responses import streamed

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
    request: ApiRequest, slug: str, table: Table, format: Format, blinded: Blinded
) -> HttpResponseBase:
    """Download a table as a file.

    It is the file that `firsttry export` writes. The download is logged.
    """
    _check(table, format)
    chunks = actions.download(request.study, table, format, blinded=blinded, actor=request.user)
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
    cursor: paging.Cursor,
    limit: Limit,
) -> dict[str, Any]:
    """Read a table, a page at a time.

    All pages come from one copy, made for the first page and kept for an hour after its last use.
    It is logged as one download.
    """
    _check(table, "jsonl")
    study = request.study
    if cursor:
        place = snapshots.Place(*paging.place_in(request, cursor))
    else:
        chunks = actions.download(study, table, "jsonl", blinded=blinded, actor=request.user)
        place = snapshots.take(request.user, chunks)
    rows, following = snapshots.read(place, limit)
    return {
        "total": place.total,
        "next": following and paging.next_url(request, following),
        "columns": list(rows[0])
        if rows
        else [c.name for c in TABLES[table].columns(study, blinded)],
        "items": rows,
    }


def _check(table: str, format: str) -> None:
    for kind, name, known in (("table", table, TABLES), ("format", format, FORMATS)):
        if name not in known:
            raise BadInput(f"There is no {kind} '{name}'. Choose from: {', '.join(known)}.")
