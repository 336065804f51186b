"""Score sheets: a header of factors, a Markdown table of marks, then prose and pasted usage."""

import re
from dataclasses import dataclass, field

from benchmark.inputs import BadInput, decode
from benchmark.studies.spend import Spend
from grading.exchange.imports.sheet_usage import usage_blocks
from grading.exchange.spelling import column_key, tidy

FACTORS = {
    "model_name": "model",
    "model": "model",
    "agent": "agent",
    "effort_mode": "effort",
    "effort": "effort",
    "ui_testing_model/tool": "tool",
    "ui_testing_model": "tool",
    "ui_testing_tool": "tool",
}
TOTAL = re.compile(r"total score[ \t*:]*(\d+(?:[.,]\d+)?)", re.IGNORECASE)
BOILERPLATE = re.compile(
    r"#* ?(implementation rubric.*|evaluation table|final summary|additional notes)"
    r"|use this rubric to .*|[ *]*total score.*|-+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class SheetRow:
    line: int
    criterion: str
    status: str
    rating: str
    note: str


@dataclass
class Sheet:
    source: str
    levels: dict[str, str] = field(default_factory=dict)
    grader: str = ""
    rows: list[SheetRow] = field(default_factory=list)
    one_to_three: bool = False  # Its ratings are 1 to 3, whatever the rubric's points.
    total_score: float | None = None
    prose: str = ""
    usage: list[Spend] = field(default_factory=list)

    @property
    def is_template(self) -> bool:
        return not self.levels.get("model") and not any(r.rating or r.status for r in self.rows)


def read_sheet(data: bytes, source: str) -> Sheet:
    text = re.sub(r"\r\n?", "\n", decode(data)).replace("\xa0", " ").replace("\0", "")
    sheet = Sheet(source, usage=usage_blocks(text))
    prose: list[str] = []
    columns: dict[str, int] = {}
    in_table = False
    for number, line in enumerate(text.split("\n"), 1):
        cells = _cells(line)
        if not columns and (columns := _columns(cells)):
            in_table = True
            sheet.one_to_three = bool(re.search(r"1\s*[-\u2013]\s*3", line))
        elif in_table and len(cells) > 1:
            if not re.fullmatch(r"[\s|:-]*", line):
                sheet.rows.append(_row(number, cells, columns))
        else:
            in_table = in_table and not line.strip()
            is_header = not columns and _take_header(sheet, line)
            if not is_header and not BOILERPLATE.fullmatch(line.strip()):
                prose.append(line.rstrip())
    if not columns:
        raise BadInput(
            f"{source}: there is no table of marks. It needs the columns ID and Rating, "
            "separated by |."
        )
    if total := TOTAL.search(text):
        sheet.total_score = float(total[1].replace(",", "."))
    sheet.prose = re.sub(r"\n{3,}", "\n\n", "\n".join(prose)).strip()
    return sheet


def _cells(line: str) -> list[str]:
    return re.split(r"(?<!\\)\|", line.strip().removeprefix("|"))


def _plain(text: str) -> str:
    return tidy(text.replace("*", "").replace("`", ""))


def _columns(cells: list[str]) -> dict[str, int]:
    keys = [column_key(_plain(cell)).split("_")[0] for cell in cells]
    columns = {key: keys.index(key) for key in ("id", "status", "rating", "notes") if key in keys}
    return columns if {"id", "rating"} <= columns.keys() else {}


def _row(number: int, cells: list[str], columns: dict[str, int]) -> SheetRow:
    def cell(key: str) -> str:
        return _plain(cells[columns[key]]) if columns.get(key, len(cells)) < len(cells) else ""

    # The last column takes the rest of the line: pasted errors hold bars of their own.
    start = columns.get("notes", len(cells))
    note = "|".join(cells[start : None if start >= max(columns.values()) else start + 1])
    note = note.replace("\\|", "|").strip("| \t")
    return SheetRow(number, cell("id").rstrip("."), cell("status"), cell("rating"), note)


def _take_header(sheet: Sheet, line: str) -> bool:
    name, colon, value = _plain(line).lstrip("- ").partition(":")
    key = column_key(name)
    if colon and key in FACTORS:
        sheet.levels[FACTORS[key]] = value.strip()
    elif colon and key == "grader":
        sheet.grader = value.strip()
    else:
        return False
    return True
