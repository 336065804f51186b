"""Tables as people save them: delimited text, xlsx and JSON Lines, into rows of text."""

import csv
import io
import json
import re
import string
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from benchmark.artifacts.zips import open_zip
from benchmark.inputs import BadInput, decode
from grading import cells
from grading.exchange import parquet

DELIMITERS = ",;\t|"
MOST_TITLE_ROWS = 50
MOST_ROWS = 2_000_000
MOST_COLUMNS = 1_000
MOST_CELLS = 40_000_000
MOST_IN_A_LINE = 1_000_000  # Separators, which a pasted log can hold by the thousand.
LONGEST_CELL = 16 << 20  # Notes hold pasted logs.
LONGEST_HEADING = 300
MOST_XLSX_BYTES = 500 << 20
# Terminal colours, control characters and zero-width spaces.
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1b\x7f\u200b\u2060\ufeff]")
RUN_COLUMNS = ("run", "run_name", "run_folder")

csv.field_size_limit(LONGEST_CELL)

NumberedRows = Iterable[tuple[int, list[str]]]


def tidy(text: str) -> str:
    """One spelling for a name, whatever spaces and accents were typed."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", INVISIBLE.sub("", text))
    return " ".join(text.split())


def folded(text: str) -> str:
    """For comparing only: lower case, with full-width digits and brackets as plain ones."""
    return unicodedata.normalize("NFKC", tidy(text)).lower()


def file_text(data: bytes) -> str:
    """A file's text, without the code fence that it has if it was pasted from a chat."""
    text = decode(data)
    if text.lstrip().startswith("```") and text.rstrip().endswith("```"):
        return text.strip().lstrip("`").lstrip(string.ascii_letters).rstrip("`")
    return text


def column_key(heading: str) -> str:
    """`Input Tokens`, `input-tokens` and `Input tokens (n)` are one column."""
    bare = re.sub(r"\s*[(\[].*[)\]]$", "", folded(heading[:LONGEST_HEADING]))
    return re.sub(r"[\s_-]+", "_", bare).strip("_:*")


@dataclass(slots=True)
class Row:
    number: int
    cells: list[str]

    def raw(self, column: int | None) -> str:
        return "" if column is None or column >= len(self.cells) else self.cells[column]

    def prose(self, column: int | None) -> str:
        """As typed, but for the one character that PostgreSQL refuses."""
        return self.raw(column).replace("\0", "")

    def text(self, column: int | None) -> str:
        raw = "" if column is None else self.raw(column)
        return raw and tidy(raw)


@dataclass(frozen=True)
class Table:
    source: str
    headings: list[str]
    rows: list[Row]
    delimiter: str  # Blank where cells have types.

    def column(self, *keys: str) -> int | None:
        """The column that goes by the first of these names that the table has."""
        have = [column_key(heading) for heading in self.headings]
        for key in keys:
            if have.count(key) > 1:
                raise BadInput(f"{self.source}: two columns both mean '{key}'. Rename one.")
            if key in have:
                return have.index(key)
        return None

    def other_columns(self, known: Collection[int | None]) -> list[int]:
        return [at for at, heading in enumerate(self.headings) if heading and at not in known]

    def place(self, row: Row, column: int | None = None) -> str:
        heading = "" if column is None else f", column '{self.headings[column]}'"
        return f"{self.source}, row {row.number}{heading}"


def read_table(data: bytes, source: str, keys: Collection[str] = RUN_COLUMNS) -> Table:
    """The header is the first row with one of `keys`. Rows above it are titles."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadInput(f"{source}: this is an old or locked Excel file. Save it as .xlsx or CSV.")
    if data.startswith(b"PK\x03\x04"):
        candidates = [("", rows) for rows in _worksheets(data, source)]
    elif data.startswith(parquet.MAGIC) and data.endswith(parquet.MAGIC):
        candidates = [("", _bounded(parquet.parquet_rows(data, source), source))]
    elif (text := file_text(data)).lstrip().startswith('{"'):
        candidates = [("", _json_lines(text, source))]
    else:
        delimiter = max(DELIMITERS, key=lambda each: _header_width(text, each, keys))
        candidates = [(delimiter, _delimited(text, delimiter, source))]
    for delimiter, rows in candidates:
        if (start := _header_at([row for _, row in rows[:MOST_TITLE_ROWS]], keys)) is not None:
            return _table(source, rows[start][1], rows[start + 1 :], delimiter)
    raise BadInput(
        f"{source}: no row names a '{next(iter(keys))}' column. Give a table (CSV, TSV or xlsx) "
        "whose header has one."
    )


def _header_at(rows: list[list[str]], keys: Collection[str]) -> int | None:
    """A title may itself be the word 'Run', so a lone cell gives way to a wider header."""
    found = [at for at, row in enumerate(rows) if any(column_key(c) in keys for c in _first(row))]
    wide = [at for at in found if sum(bool(cell.strip()) for cell in rows[at]) > 1]
    return next(iter(wide or found), None)


def _first(row: list[str]) -> list[str]:
    return row[:MOST_COLUMNS]


def _header_width(text: str, delimiter: str, keys: Collection[str]) -> int:
    reader = csv.reader(io.StringIO(text[: 1 << 20], newline=""), delimiter=delimiter)
    rows = [[cell.strip(' "') for cell in row] for row in islice(reader, MOST_TITLE_ROWS)]
    start = _header_at(rows, keys)
    return 0 if start is None else len(rows[start])


class _StrayQuote(BadInput):
    pass


def _check_size(text: str, delimiter: str, source: str) -> None:
    """By counting, since a row takes many times its length in memory once it is parsed."""
    if max(text.count("\n"), text.count("\r")) > MOST_ROWS:
        raise BadInput(f"{source}: this has more than {MOST_ROWS:,} lines. Split it.")
    if text.count(delimiter) > MOST_CELLS:
        raise BadInput(f"{source}: this has more than {MOST_CELLS:,} cells. Split it.")


def _delimited(text: str, delimiter: str, source: str) -> list[tuple[int, list[str]]]:
    _check_size(text, delimiter, source)
    try:
        return _bounded(_records(text, delimiter, source), source)
    except _StrayQuote:
        # Spaces after a closing quote are harmless; any other stray quote swallows rows.
        unpadded = re.sub(rf'" ++(?=[{delimiter}\r\n]|$)', '"', text)
        return _bounded(_records(unpadded, delimiter, source), source)


def _not_endless(line: str, delimiter: str, source: str) -> str:
    if len(line) > MOST_IN_A_LINE and line.count(delimiter) > MOST_IN_A_LINE:
        raise BadInput(f"{source}: a row has more than {MOST_COLUMNS:,} columns. Drop some.")
    return line


def _records(text: str, delimiter: str, source: str) -> NumberedRows:
    lines = io.StringIO(text.rstrip("\x1a"), newline="")
    checked = (_not_endless(line, delimiter, source) for line in lines)
    reader = csv.reader(checked, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, row in enumerate(reader, 1):
            yield number, list(map(cells.unguard, row))
    except csv.Error as error:
        if "field limit" in str(error):
            raise BadInput(
                f"{source}, row {number + 1}: a cell is over {LONGEST_CELL:,} characters. "
                "Shorten it, or close its quote."
            ) from error
        raise _StrayQuote(
            f"{source}, row {number + 1}: a quoted cell does not end where it should "
            f'({error}). Close the quote, and write a quote inside it as "".'
        ) from error


def _bounded(rows: NumberedRows, source: str) -> list[tuple[int, list[str]]]:
    kept, cell_count = [], 0
    for number, row in rows:
        if number > MOST_ROWS:
            raise BadInput(f"{source}: this has more than {MOST_ROWS:,} rows. Split it.")
        if (cell_count := cell_count + len(row)) > MOST_CELLS:
            raise BadInput(f"{source}: this has more than {MOST_CELLS:,} cells. Split it.")
        if len(row) > MOST_COLUMNS:
            if "".join(row[MOST_COLUMNS:]).strip():
                raise BadInput(
                    f"{source}, row {number}: this has more than {MOST_COLUMNS:,} columns. "
                    "Drop some."
                )
            row = _first(row)
        if any(map(str.strip, row)):
            kept.append((number, row))
    return kept


def _worksheets(data: bytes, source: str) -> list[list[tuple[int, list[str]]]]:
    import openpyxl  # Late: it takes a tenth of a second to load.

    try:
        with open_zip(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_XLSX_BYTES:
                raise BadInput(
                    f"{source}: this is over {MOST_XLSX_BYTES >> 20} MiB unpacked. Save it as CSV."
                )
        with warnings.catch_warnings(action="ignore"):  # About styles, which are not read.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return [
                _bounded(_worksheet_rows(sheet), source)
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            ]
    except BadInput:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise BadInput(f"{source}: this is not a readable .xlsx file. Save it again.") from error


def _worksheet_rows(sheet: Any) -> NumberedRows:
    sheet.reset_dimensions()  # Some programs record the wrong size.
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        yield number, [cells.from_xlsx(value) for value in row]


def _json_lines(text: str, source: str) -> list[tuple[int, list[str]]]:
    _check_size(text, ",", source)
    records: dict[int, dict[str, Any]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            records[number] = {**json.loads(line.strip() or "{}")}
        except (ValueError, TypeError, RecursionError) as error:
            raise BadInput(
                f"{source}, line {number}: this is not a JSON object. Give one on each line."
            ) from error
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    if len(names) > MOST_COLUMNS:
        raise BadInput(f"{source}: this has more than {MOST_COLUMNS:,} columns. Drop some.")
    rows = (
        (number, [cells.as_valid_text(record.get(name)) for name in names])
        for number, record in records.items()
    )
    return [(0, list(map(cells.as_valid_text, names))), *_bounded(rows, source)]


def _table(source: str, header: list[str], body: NumberedRows, delimiter: str) -> Table:
    headings = [tidy(cell) for cell in header]
    problems = [
        f"{source}: {count} columns are named '{heading}'. Give each its own name."
        for heading, count in Counter(map(str.lower, headings)).items()
        if heading and count > 1
    ]
    # A first column with no name is the row number that pandas and R write.
    nameless = [at for at, heading in enumerate(headings) if at and not heading]
    rows = [Row(number, row) for number, row in body if row != header]
    for row in rows:
        if not nameless and len(row.cells) <= len(headings):
            continue
        for at in (*nameless, *range(len(headings), len(row.cells))):
            if row.text(at):
                problems.append(
                    f"{source}, row {row.number}: '{row.text(at)[:40]}' is in column {at + 1}, "
                    "which has no name. Name the column, or quote a value that holds the separator."
                )
                break
    if problems:
        raise BadInput(*problems)
    return Table(source, headings, rows, delimiter)
