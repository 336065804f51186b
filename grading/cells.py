"""How a value is written in a cell, and read back unchanged."""

import json
import re
from datetime import datetime, time
from typing import Any

# What a spreadsheet would run, also after spaces. Text that already has a guard gets another.
FORMULA = re.compile(r"'*[=+\-@\s\uff1d\uff0b\uff0d\uff20]")
PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?")
# XML cannot hold these, or changes them, so xlsx spells them _xHHHH_.
UNSAFE_IN_XLSX = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
XLSX_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2}|FFF[EF])_")


def guard(text: str) -> str:
    """A leading apostrophe keeps a CSV cell from being taken for a formula."""
    return f"'{text}" if FORMULA.match(text) and not PLAIN_NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return str(value)


def as_valid_text(value: Any) -> str:
    """JSON can spell half of a character, which no database takes."""
    return as_text(value).encode(errors="replace").decode()


def to_xlsx(text: str) -> str:
    return UNSAFE_IN_XLSX.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def from_xlsx(value: Any) -> str:
    if isinstance(value, str):
        return XLSX_ESCAPE.sub(lambda found: chr(int(found[1], 16)), value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return as_text(value)
