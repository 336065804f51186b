"""A board as a CSV file, with one row for each card and each comment."""

import csv
import io
import re

from store import COLUMNS, Record

HEADER = ["type", "column", "card", "comment", "author", "created_at"]


def filename(board: Record) -> str:
    slug = re.sub(r"[^a-z0-9]+", "-", board["title"].lower()).strip("-")
    return f"{slug or 'board'}.csv"


def render(board: Record) -> bytes:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(HEADER)
    for card in sorted(board["cards"], key=lambda card: list(COLUMNS).index(card["column_id"])):
        place = [COLUMNS[card["column_id"]], card["text"]]
        rows = [["card", *place, "", card["author"], card["created_at"]]]
        for comment in card["comments"]:
            rows.append(
                ["comment", *place, comment["text"], comment["author"], comment["created_at"]]
            )
        writer.writerows([as_text(cell) for cell in row] for row in rows)
    # Without the byte order mark, Excel does not read the file as UTF-8.
    return out.getvalue().encode("utf-8-sig")


def as_text(cell: str) -> str:
    """Stop a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
