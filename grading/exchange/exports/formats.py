"""Writes a header and rows as a file, in chunks."""

import csv
import io
import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import Any

from benchmark.inputs import BadInput
from grading.exchange import cells

Rows = Iterator[list[Any]]
CHUNK_ROWS = 2_000
XLSX_ROWS = 1_048_576
XLSX_CELL = 32_767


@dataclass(frozen=True)
class Format:
    label: str
    content_type: str
    write: Callable[[Rows], Iterator[bytes]]


@lru_cache(maxsize=1024, typed=True)  # Most cells repeat.
def _csv_cell(value: Any) -> str:
    return cells.guard(value) if isinstance(value, str) else cells.as_text(value)


def _csv(rows: Rows) -> Iterator[bytes]:
    while chunk := list(islice(rows, CHUNK_ROWS)):
        text = io.StringIO()
        csv.writer(text).writerows(map(_csv_cell, row) for row in chunk)
        yield text.getvalue().encode()


def _json_lines(rows: Rows) -> Iterator[bytes]:
    names = next(rows)
    encode = json.JSONEncoder(default=cells.as_text).encode
    while chunk := list(islice(rows, CHUNK_ROWS)):
        yield "".join(encode(dict(zip(names, row, strict=True))) + "\n" for row in chunk).encode()


def _xlsx(rows: Rows) -> Iterator[bytes]:
    import openpyxl  # Late: it takes a tenth of a second to load.
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def cell(value: Any, number: int) -> Any:
        if isinstance(value, datetime):
            return value.replace(tzinfo=None, microsecond=0)
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        text = cells.to_xlsx(value)
        if len(text) > XLSX_CELL:
            raise BadInput(
                f"Row {number} has a text of over {XLSX_CELL:,} characters, which xlsx cannot "
                "hold. Export CSV or JSON Lines."
            )
        if text[0] not in "=#":
            return text
        typed = WriteOnlyCell(sheet, text)
        typed.data_type = "s"  # It would be taken for a formula or an error.
        return typed

    with tempfile.TemporaryFile() as file:
        try:
            for number, row in enumerate(rows, 1):
                if number > XLSX_ROWS:
                    raise BadInput(f"xlsx holds {XLSX_ROWS:,} rows. Export CSV or JSON Lines.")
                sheet.append([cell(value, number) for value in row])
        finally:
            book.save(file)  # Only saving removes openpyxl's own temporary file.
        file.seek(0)
        while chunk := file.read(1 << 20):
            yield chunk


FORMATS = {
    "csv": Format("CSV", "text/csv; charset=utf-8", _csv),
    "xlsx": Format(
        "Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _xlsx
    ),
    "jsonl": Format("JSON Lines", "application/jsonl", _json_lines),
}
