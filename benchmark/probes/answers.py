"""Checking a finding that the browser's container has sent, which an app may have had a hand in."""

from collections import Counter
from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import Base64Bytes, BaseModel, Field

from benchmark.artifacts.secret_scan import Secrets
from benchmark.inputs import storable
from benchmark.probes import first_page
from benchmark.probes.findings import LONGEST_WHY, Found, Recorded
from benchmark.probes.first_page import FailedRequest
from benchmark.probes.models import CONTENT_TYPE, EvidenceKind
from benchmark.sandbox.diagnose.logfile import clean, cut

LONGEST_TEXT = 1_000
LONGEST_DOWNLOAD = 50_000
LARGEST_PICTURE = 400 << 10
# For one criterion. Each kind has room of its own, so that a loud app crowds out no step.
MOST = {"step": 200, "console": 25, "request": 25, "download": 10, "picture": 10}
PICTURE_BYTES = 20 << 20  # For one revision.
LEFT_OUT = "Left out of the record: "


class Entry(BaseModel):
    kind: Literal["step", "console", "request", "download", "picture"]
    text: str
    pane: Literal[0, 1, 2]
    picture: Base64Bytes = b""
    content: str | None = None  # A download's, if it is text.


class Answer(BaseModel):
    key: str
    result: Literal["works", "fails", "unknown"]
    why: str
    evidence: Annotated[list[Entry], Field(max_length=10_000)]
    unanswered: Annotated[list[FailedRequest], Field(max_length=100)]
    has_crashed: bool


class Reader:
    """For the answers about one revision."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets, self._room = secrets, PICTURE_BYTES

    def found_in(self, answer: Answer) -> Found:
        evidence, counts, left_out = [], Counter[str](), dict[str, None]()
        for entry in answer.evidence:
            counts[entry.kind] += 1
            if why_not := self._why_not(entry, counts[entry.kind]):
                left_out[why_not] = None
            elif entry.text.startswith(LEFT_OUT):
                left_out[self.text(entry.text.removeprefix(LEFT_OUT), LONGEST_TEXT)] = None
            else:
                evidence.append(self._recorded(entry))
        notices = [Recorded(EvidenceKind.STEP, LEFT_OUT + each) for each in list(left_out)[:10]]
        why = " ".join(self.text(answer.why, LONGEST_WHY - 10).split())
        return Found(answer.result, why, [*evidence, *notices])

    def text(self, text: str, most: int) -> str:
        lines = self._secrets.hide(storable(text[: 4 * most])).split("\n")
        return cut(self._secrets.hide("\n".join(map(clean, lines))).strip(), most)

    def _why_not(self, entry: Entry, number: int) -> str:
        if number > MOST[entry.kind]:
            kind = EvidenceKind(entry.kind).label.lower()
            return f"{kind}s after the first {MOST[entry.kind]} of this criterion"
        if entry.kind == "picture":
            if not first_page.is_small_webp(entry.picture, LARGEST_PICTURE):
                return f"a picture that was no WebP image of up to {LARGEST_PICTURE >> 10} KB"
            if len(entry.picture) > self._room:
                return f"pictures after this revision's first {PICTURE_BYTES >> 20} MB of them"
        return ""

    def _recorded(self, entry: Entry) -> Recorded:
        text = self.text(entry.text, LONGEST_TEXT)
        if entry.kind == "picture":
            self._room -= len(entry.picture)
            return Recorded(entry.kind, text, entry.pane, entry.picture, CONTENT_TYPE)
        if entry.kind == "download" and entry.content:
            content = cut(self._secrets.hide(storable(entry.content)), LONGEST_DOWNLOAD)
            return Recorded(entry.kind, text, entry.pane, content.encode(), "text/plain")
        return Recorded(entry.kind, text, entry.pane)


def lacking_site(answer: Answer, services: Collection[str]) -> str:
    """Another site without which the page may not work, and which our browser did not reach."""
    for each in answer.unanswered:
        # A style sheet can hide and place things, unless it only brings a font.
        is_styling = each.kind == "stylesheet" and "font" not in f"{each.host}{each.path}".lower()
        is_vital = is_styling or each.kind in (*first_page.VITAL, "websocket")
        if is_vital and first_page.is_outside(each, services):
            return each.host
    return ""


def has_browser_failed(answer: Answer) -> bool:
    return answer.has_crashed or any(e.why in first_page.BROWSERS_OWN for e in answer.unanswered)
