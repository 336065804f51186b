"""Writes a table as a file, in chunks."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any

from benchmark.inputs import BadInput
from grading import cells
from grading.exchange.checked_zip import chunks_of
from grading.exchange.exports import columns as types
from grading.exchange.exports.columns import Column

Rows = Iterator[Sequence[Any]]
CHUNK_ROWS = 2_000
PARQUET_GROUP_ROWS = 20_000
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


@dataclass(frozen=True)
class Format:
    label: str
    content_type: str
    write: Callable[[list[Column], Rows], Iterator[bytes]]
    at_once: int  # The page prepares a table of more rows as a job.
    cell: Callable[[Any], Any] | None = None  # `write` takes values that have been through it.
    is_text: bool = True
    most_rows: int | None = None
    extra: tuple[str, str] | None = None  # The module that it needs, and the extra that has it.

    @property
    def lacking(self) -> str:
        """Why it cannot be written here, if it cannot."""
        if not self.extra or find_spec(self.extra[0]):
            return ""
        extra = self.extra[1]
        return (
            f"{self.label} needs the `{extra}` extra. In First Try's folder, run: "
            f"pip install '.[{extra}]'. Or export CSV or JSON Lines."
        )


@lru_cache(maxsize=256, typed=True)
def _csv_cell(value: Any) -> str:
    text = cells.guard(value) if isinstance(value, str) else cells.as_text(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _csv(columns: list[Column], rows: Rows) -> Iterator[bytes]:
    lines = map(",".join, chain([[_csv_cell(column.name) for column in columns]], rows))
    while chunk := list(islice(lines, CHUNK_ROWS)):
        yield ("\r\n".join(chunk) + "\r\n").encode(errors="replace")


def _json_lines(columns: list[Column], rows: Rows) -> Iterator[bytes]:
    names = [column.name for column in columns]
    encode = json.JSONEncoder(default=cells.as_text).encode
    lines = (encode(dict(zip(names, row, strict=True))) + "\n" for row in rows)
    while chunk := "".join(islice(lines, CHUNK_ROWS)):
        yield chunk.encode()


def _xlsx(columns: list[Column], rows: Rows) -> Iterator[bytes]:
    from grading.exchange.exports import xlsx  # Late, like its library.

    with tempfile.TemporaryFile() as file:
        xlsx.write(file, columns, rows)
        file.seek(0)
        yield from chunks_of(file)


def _parquet(columns: list[Column], rows: Rows) -> Iterator[bytes]:
    import pyarrow
    import pyarrow.parquet

    arrow_types = {
        types.TEXT: pyarrow.string(),
        types.WHOLE: pyarrow.int64(),
        types.NUMBER: pyarrow.float64(),
        types.FLAG: pyarrow.bool_(),
        types.TIME: pyarrow.timestamp("us", "UTC"),
    }
    schema = pyarrow.schema(
        pyarrow.field(each.name, arrow_types[each.type], metadata={"description": each.meaning})
        for each in columns
    )
    with tempfile.TemporaryFile() as file:
        with pyarrow.parquet.ParquetWriter(file, schema) as writer:
            while chunk := list(islice(rows, PARQUET_GROUP_ROWS)):
                writer.write_batch(pyarrow.record_batch(list(zip(*chunk, strict=True)), schema))
        file.seek(0)
        yield from chunks_of(file)


FORMATS = {
    "csv": Format("CSV", "text/csv; charset=utf-8", _csv, 100_000, _csv_cell),
    "xlsx": Format(
        "Excel",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        _xlsx,
        10_000,
        is_text=False,
        most_rows=1_048_575,  # Under the header.
    ),
    "jsonl": Format("JSON Lines", "application/jsonl", _json_lines, 100_000),
    "parquet": Format(
        "Parquet",
        "application/vnd.apache.parquet",
        _parquet,
        100_000,
        is_text=False,
        extra=("pyarrow", "parquet"),
    ),
}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise BadInput(f"There is no format '{name}'. Choose from: {', '.join(FORMATS)}.")
    if FORMATS[name].lacking:
        raise BadInput(FORMATS[name].lacking)
    return FORMATS[name]
