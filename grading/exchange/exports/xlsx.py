"""A table as a workbook. What the format cannot hold is refused, never cut."""

import tempfile
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import IO, Any

from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from benchmark.inputs import BadInput
from grading import cells
from grading.exchange.exports.columns import TIME, Column

LONGEST_CELL = 32_767  # In UTF-16 units, so an emoji counts twice.


class _Sheet(Worksheet):  # type: ignore[misc]
    @staticmethod
    def _escape_control_characters(value: Any) -> Any:
        """The library's own way changes a text such as `_x000D_x000D_`."""
        return cells.to_xlsx(value) if isinstance(value, str) else value


def write(file: IO[bytes], columns: list[Column], rows: Iterator[Sequence[Any]]) -> None:
    with tempfile.TemporaryDirectory(prefix="firsttry-") as scratch:
        options = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
        with Workbook(file, {**options, "tmpdir": scratch}) as book:
            sheet = book.add_worksheet(worksheet_class=_Sheet)
            heading = book.add_format({"bold": True})
            time = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
            sheet.freeze_panes(1, 0)
            for place, column in enumerate(columns):
                wide = column.type == TIME or column.name in ("run", "note", "message", "meaning")
                sheet.set_column(place, place, max(len(column.name) + 3, 24 if wide else 12))
                sheet.write_string(0, place, column.name, heading)
            for number, row in enumerate(rows, 1):
                if number >= sheet.xls_rowmax:
                    raise BadInput(f"xlsx holds {number:,} rows. Export CSV or JSON Lines.")
                for place, value in enumerate(row):
                    if value is None or value == "":
                        continue
                    if isinstance(value, str):
                        _check_length(value, number, columns[place])
                        sheet.write_string(number, place, value)  # Never a formula or a link.
                    elif isinstance(value, bool):
                        sheet.write_boolean(number, place, value)
                    elif isinstance(value, datetime):
                        sheet.write_datetime(number, place, value.replace(microsecond=0), time)
                    else:
                        sheet.write_number(number, place, value)


def _check_length(text: str, number: int, column: Column) -> None:
    if len(text) * 2 > LONGEST_CELL and len(text.encode("utf-16-le")) // 2 > LONGEST_CELL:
        raise BadInput(
            f"Row {number + 1:,}, column '{column.name}' has a text of over {LONGEST_CELL:,} "
            "characters, which xlsx cannot hold. Export CSV or JSON Lines."
        )
