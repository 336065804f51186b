"""What every reader of people's files shares."""

import codecs
import io
import re
from typing import IO

_HEAD = 400
_LATIN = re.compile(r"[\x01-\xff]")
_NOT_ASCII = bytes(range(128, 256))
_AS_WINDOWS_TEXT = "firsttry-cp1252"
# Windows text spells UTF-8 by chance where a word ends before a quotation mark, as in „Spaß“.
# That gives no small Latin letter, sign, emoji or byte order mark, and no word in another script.
_SURELY_UTF_8 = re.compile(
    r"[\xa0-\xbf\xdf-\xff\u2000-\u2bff\ufeff\U0001f000-\U0001faff]"
    r"|[\xc0-\u021f][a-z]|[^\0-\x7f\ufffd]{2}"
)


class BadInput(Exception):
    """Input that cannot be used. Each problem names the place, the cause and the cure."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = list(problems)


def decode(data: bytes) -> str:
    """Text as editors and spreadsheets save it. Line endings are left as they are."""
    from charset_normalizer import from_bytes  # Late: most commands read no text.

    if wide := _wide_encoding(data):
        return data.decode(wide, "replace")
    # With no chunk to judge, the library takes the first encoding that fits. Its judgement would
    # take short UTF-8, or UTF-8 with emoji or control characters, for something else.
    match = from_bytes(
        data.rstrip(_NOT_ASCII),  # The head of a file may end in half a character.
        cp_isolation=["utf_8", "cp1252"],
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    is_windows = match == "cp1252" and not _SURELY_UTF_8.search(data.decode("utf-8", "replace"))
    return data.decode("cp1252" if is_windows else "utf-8-sig", _AS_WINDOWS_TEXT)


def open_text(content: IO[bytes]) -> IO[str]:
    """`decode` for a file too large to hold, so Windows text is read as stray bytes in UTF-8."""
    wide = _wide_encoding(content.read(_HEAD))
    content.seek(0)
    return io.TextIOWrapper(content, wide or "utf-8-sig", "replace" if wide else _AS_WINDOWS_TEXT)


def _wide_encoding(data: bytes) -> str | None:
    """The library guesses the byte order of short text wrongly, and refuses text that is cut."""
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        head = data[:_HEAD].decode(encoding, "replace")
        if head.startswith("\ufeff"):
            return encoding[:-3]
        if len(_LATIN.findall(head)) > len(head) / 2:
            return encoding
    return None


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


codecs.register_error(_AS_WINDOWS_TEXT, _as_windows_text)


def storable(text: str) -> str:
    """JSON can spell NUL and half of a character, which no database or page can hold."""
    return (text if text.isascii() else text.encode(errors="replace").decode()).replace("\0", "")
