"""What is recorded of the app while a criterion is judged.

It comes from an untrusted app by way of the grader's browser, so all of it is bounded here.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from benchmark.artifacts import blobs
from benchmark.inputs import decode
from benchmark.sandbox.diagnose.logfile import clean, cut
from benchmark.studies.models import Criterion
from grading.scoring.gradings import as_write_key, locked
from grading.scoring.models import Evidence, Grading
from grading.scoring.refusals import Stale

Kind = Evidence.Kind

# Only kinds that cannot carry a script. A download is kept as plain text, whatever it was called.
PICTURE_TYPES = ("image/webp", "image/jpeg", "image/png")
EVIDENCE_TYPES = (*PICTURE_TYPES, "text/plain")
_SIGNATURES = (rb"(?s)RIFF....WEBP", rb"\xff\xd8\xff", rb"\x89PNG\r\n\x1a\n")

LONGEST_TEXT = 1_000
LONGEST_DOWNLOAD = 50_000  # In characters, like the text.
LARGEST_PICTURE = 400 * 2**10
MOST_IN_A_MINUTE = 600
MOST_IN_A_GRADING = 5_000
# Each sort has room of its own, so that a loud app crowds out no step and no picture.
SORTS = {"step": "steps", "console": "errors", "request": "errors", "download": "downloads"}
MOST_FOR_A_CRITERION = {"steps": 200, "errors": 50, "downloads": 10, "pictures": 40}  # In a round.
MEGABYTES_IN_A_GRADING = {"steps": 1, "errors": 1, "downloads": 1, "pictures": 10}
LEFT_OUT = "Left out of the record: "
# Begins each entry that is copied from a finding, so that nothing shows it as the grader's own.
PROBE = "Probe: "
OF_THE_PROBE = Q(text__startswith=PROBE)
_LEEWAY = timedelta(minutes=5)  # For a browser whose clock is ahead.


@dataclass(frozen=True)
class Reported:
    """One entry, as the workbench sends it."""

    key: str
    kind: str
    text: str
    at: datetime
    pane: int = 0
    criterion: str = ""
    keep: bool = True  # Or else it is only to be shown.
    round: int = 0
    revision: int = 0
    file: bytes | None = None


@dataclass
class Entry:
    """A row, which has no id unless it was kept, and its file."""

    row: Evidence
    criterion: str
    file: bytes | None = None
    fault: str = ""


@dataclass
class Receipt:
    entries: list[Entry] = field(default_factory=list)
    refusal: str = ""


def why_not_kept(grading: Grading) -> str:
    if not grading.study.records_evidence:
        return "This study records no evidence."
    if grading.kind == Grading.Kind.PREVIEW:
        return "A preview records no evidence."
    return "" if grading.state == Grading.State.OPEN else "This grading is locked."


def add(grading: Grading, reported: Sequence[Reported]) -> Receipt:
    """Keeps each entry once, if there is room. It is no sign of the grader, so renews no claim."""
    receipt = Receipt([_bounded(grading, each) for each in reported])
    pairs = zip(receipt.entries, reported, strict=True)
    if not (wanted := [entry for entry, given in pairs if given.keep]):
        return receipt
    with transaction.atomic():
        try:
            grading = locked(grading)
        except Stale as gone:
            return Receipt(receipt.entries, str(gone))
        receipt.refusal = why_not_kept(grading)
        if not receipt.refusal:
            receipt.entries += _keep(grading, wanted)
    return receipt


def bounded_text(text: str, longest: int = LONGEST_TEXT) -> str:
    lines = cut(text, 2 * longest).encode(errors="replace").decode().splitlines()
    return cut("\n".join(map(clean, lines)).strip(), longest)


def picture_type(file: bytes) -> str:
    """Blank if it is none of `PICTURE_TYPES`."""
    kinds = zip(PICTURE_TYPES, _SIGNATURES, strict=True)
    return next((kind for kind, start in kinds if re.match(start, file)), "")


def _bounded(grading: Grading, given: Reported) -> Entry:
    row = Evidence(
        grading=grading,
        key=as_write_key(given.key),
        kind=given.kind,
        pane=given.pane,
        text=bounded_text(given.text),
        at=min(given.at, timezone.now() + _LEEWAY),
        round=min(given.round, grading.round),
        revision=min(given.revision, grading.revision.number if grading.revision else 0),
    )
    if row.text.lower().startswith(PROBE.lower()):  # An app may log that. SQLite ignores the case.
        row.text = f"'{row.text}'"
    entry, file = Entry(row, given.criterion), given.file
    if given.kind == Kind.PICTURE:
        row.content_type = picture_type(file or b"")
        entry.file = file
        if not row.content_type:
            entry.fault = "a picture that was no WebP, JPEG or PNG image"
        elif len(file or b"") > LARGEST_PICTURE:
            entry.fault = f"a picture of more than {LARGEST_PICTURE >> 10} KB"
    elif given.kind == Kind.DOWNLOAD and file is not None and "\0" not in (text := decode(file)):
        entry.file, row.content_type = cut(text, LONGEST_DOWNLOAD).encode(), "text/plain"
    row.size = len(row.text.encode()) + len(entry.file or b"")
    return entry


class _Room:
    """What a grading has already, and so what else fits."""

    def __init__(self, grading: Grading) -> None:
        self.numbers: dict[str, int] = {}  # By key.
        self._used = Counter[object]()
        columns = ("pk", "key", "kind", "criterion_id", "round", "size", "at")
        for row in (
            grading.evidence.exclude(OF_THE_PROBE).order_by().values_list(*columns, named=True)
        ):
            self.numbers[row.key] = row.pk
            self.take(row)  # It has the fields that are read.

    def _needs(self, row: Evidence) -> list[tuple[object, int, int, str]]:
        """Each is a count's name, what the row adds, the most, and what is over that."""
        sort = SORTS.get(row.kind, "pictures")
        most, megabytes = MOST_FOR_A_CRITERION[sort], MEGABYTES_IN_A_GRADING[sort]
        minute = int(row.at.timestamp() // 60)
        return [
            ((sort, row.criterion_id, row.round), 1, most, f"the first {most} of this criterion"),
            (sort, row.size, megabytes << 20, f"this grading's first {megabytes} MB of them"),
            ((sort, minute), 1, MOST_IN_A_MINUTE, f"{MOST_IN_A_MINUTE} in a minute"),
            ((sort,), 1, MOST_IN_A_GRADING, f"this grading's first {MOST_IN_A_GRADING:,}"),
        ]

    def why_not(self, row: Evidence) -> str:
        for name, amount, most, words in self._needs(row):
            if self._used[name] + amount > most:
                return f"{SORTS.get(row.kind, 'pictures')} beyond {words}"
        return ""

    def take(self, row: Evidence) -> None:
        for name, amount, _, _ in self._needs(row):
            self._used[name] += amount


def _keep(grading: Grading, entries: list[Entry]) -> list[Entry]:
    """Gives those that it keeps their ids. Returns the lines that say what was left out."""
    criteria = Criterion.objects.active().filter(task=grading.run.task_id)
    ids = dict(criteria.order_by().values_list("key", "pk"))
    room, new, notices = _Room(grading), dict[str, Evidence](), []
    for entry in entries:
        row = entry.row
        is_locked = grading.reopened_for and entry.criterion not in grading.reopened_for
        row.pk = room.numbers.get(row.key)
        if row.pk or row.key in new or is_locked or entry.criterion not in ids:
            continue
        row.criterion_id = ids[entry.criterion]
        if fault := entry.fault or room.why_not(row):
            row = _notice(row, fault)
            if row.key in room.numbers or row.key in new:
                continue
            notices.append(Entry(row, entry.criterion))
        elif entry.file is not None:
            row.blob = blobs.put_durably(entry.file)
        room.take(row)
        new[row.key] = row
    Evidence.objects.bulk_create(new.values())
    return notices


def _notice(about: Evidence, fault: str) -> Evidence:
    """Its key makes it the only one of its wording for the criterion and round."""
    return Evidence(
        grading_id=about.grading_id,
        criterion_id=about.criterion_id,
        key=as_write_key(f"{about.criterion_id} {about.round} {fault}"),
        kind=Kind.STEP,
        text=f"{LEFT_OUT}{fault}",
        at=about.at,
        round=about.round,
        revision=about.revision,
    )
