"""What every reader of people's files shares."""

import codecs


class BadInput(Exception):
    """Input that cannot be used. Each problem names the place, the cause and the cure."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = list(problems)


def decode(data: bytes) -> str:
    """Text as editors and spreadsheets save it. Line endings are left as they are."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return data.decode("utf-32", errors="replace")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    head = data[:400]
    if head.count(0) > len(head) / 3:
        # UTF-16 with no mark: in mostly Latin text, every other byte is zero.
        little = head[1::2].count(0) > head[::2].count(0)
        return data.decode("utf-16-le" if little else "utf-16-be", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def storable(text: str) -> str:
    """JSON can spell NUL and half of a character, which no database or page can hold."""
    return (text if text.isascii() else text.encode(errors="replace").decode()).replace("\0", "")
