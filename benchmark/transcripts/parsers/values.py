"""Values from a record, in which anything may be missing or of another type."""

import hashlib
import json
import marshal
from datetime import UTC, datetime
from typing import Any

from benchmark.transcripts.events import Tokens
from benchmark.transcripts.records import Json, parse

MOST_TOKENS = 10**12
MOST_DOLLARS = 10**7


def obj(value: Any, *keys: str) -> Json:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def objs(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def name(value: Any) -> str:
    """An id or a name, safe to print in a terminal."""
    text = string(value)[:200]
    return text if text.isprintable() else "".join(filter(str.isprintable, text))


def word(value: Any) -> str:
    """A role, which lists put together by hand spell freely."""
    return name(value).strip().lower()


def _number(value: Any, most: int) -> float | None:
    if isinstance(value, str):  # Some encoders quote their numbers.
        value = parse(value[:40])
    return float(value) if type(value) in (int, float) and 0 <= value <= most else None


def count(value: Any) -> int | None:
    number = _number(value, MOST_TOKENS)
    return None if number is None else int(number)


def dollars(value: Any) -> float | None:
    return _number(value, MOST_DOLLARS)


def moment(value: Any, per_second: int = 1) -> str:
    """A time that is given as a number, in the form in which other formats give it."""
    number = _number(value, 10**10 * per_second)
    return datetime.fromtimestamp(number / per_second, UTC).isoformat() if number else ""


def plus(*values: Any) -> int | None:
    counts = [each for each in map(count, values) if each is not None]
    return sum(counts) if counts else None


def less(whole: Any, *parts: Any) -> int | None:
    known = count(whole)
    return None if known is None else max(0, known - (plus(*parts) or 0))


def within_input(whole: Any, read: Any, written: Any, output: Any, reasoning: Any) -> Tokens:
    """For formats whose count of input includes what was read from and written to the cache."""
    return Tokens(less(whole, read, written), *map(count, (read, written, output, reasoning)))


def dumped(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except (ValueError, RecursionError):
        return ""


def fingerprint(*values: Any) -> str:
    """Stands in for an id, where a format gives none."""
    try:
        # Several times quicker than JSON. Later versions of the format vary with object identity.
        content = marshal.dumps(values, 2)
    except ValueError:  # Nested too deeply.
        content = b""
    return hashlib.sha256(content).hexdigest()[:24]


def readable(value: Any) -> str:
    """Arguments as lines, with their strings unescaped."""
    if isinstance(value, dict):
        pairs = ((key, v if isinstance(v, str) else dumped(v)) for key, v in value.items())
        return "\n".join(f"{key}: {text}" for key, text in pairs)
    return value if isinstance(value, str) else "" if value is None else dumped(value)


def content_of(value: Any) -> tuple[str, tuple[str, ...]]:
    """The text and the inline images of a string, or of any vendor's list of parts.

    An image given by path or address is only named: it is never opened or fetched.
    """
    if not isinstance(value, list):
        return readable(value), ()
    texts, images = [], []
    for part in value:
        if isinstance(part, str):
            texts.append(part)
        elif isinstance(obj(part).get("text"), str):
            texts.append(part["text"])
        elif data := _inline_image(obj(part)):
            images.append(data)
        elif kind := name(obj(part).get("type")):
            texts.append(f"[{kind}, not shown]")
    return "\n".join(texts), tuple(images)


def _inline_image(part: Json) -> str:
    address = string(part.get("image_url")) or string(obj(part, "image_url").get("url"))
    if address.startswith("data:"):
        return address.partition(",")[2]
    holder = (obj(part, "source") or part) if part.get("type") == "image" else {}
    return string((holder or obj(part, "inlineData")).get("data"))
