"""A grader's own evidence, as the Console and drafted corrections show it: masked as logs are."""

import re
from collections.abc import Iterable
from contextlib import suppress

from benchmark.artifacts import blobs
from benchmark.artifacts.secret_scan import Secrets
from benchmark.probes.models import FindingEvidence
from benchmark.sandbox import known_secrets
from benchmark.sandbox.diagnose.logfile import cut
from grading.blinding.masking import masker_for
from grading.blinding.types import BlindEntry
from grading.scoring import findings
from grading.scoring.evidence import LONGEST_TEXT, Entry, Kind, Receipt
from grading.scoring.models import Evidence, Grading

_FILE_NAME = re.compile(r"Downloaded '(.*)'")
_MOST_UNKEPT = 100 * LONGEST_TEXT


def stored(grading: Grading, rows: Iterable[Evidence]) -> list[BlindEntry]:
    entries = [Entry(row, row.criterion.key) for row in rows]
    for entry in entries:
        if entry.row.kind == Kind.DOWNLOAD and entry.row.blob:
            with suppress(blobs.DamagedFile):  # The other entries are still worth showing.
                entry.file = blobs.read(entry.row.blob)
    return _masked(grading, entries)


def received(grading: Grading, receipt: Receipt) -> list[BlindEntry]:
    shown = [each for each in receipt.entries if each.row.pk or each.row.kind != Kind.PICTURE]
    return _masked(grading, shown)


class Hiding:
    def __init__(self, grading: Grading) -> None:
        self._masker, self._secrets = masker_for(grading.study), _secrets_of(grading)

    def mask(self, text: str, *, most: int = 0) -> str:
        text = self._secrets.hide(text)  # Before it is cut, or half a secret would be left.
        return "\n".join(map(self._masker.mask, (cut(text, most) if most else text).split("\n")))


def quotable_lines(grading: Grading, unkept: str) -> list[str]:
    """Not masked, but without secrets, as a log's lines are when they are put back."""
    found = findings.on_show(grading)
    texts = {unkept[:_MOST_UNKEPT], *found.values_list("why", flat=True)}
    for rows in (grading.evidence.all(), FindingEvidence.objects.filter(finding__in=found)):
        texts.update(rows.exclude(kind=Kind.PICTURE).values_list("text", flat=True))
    return _secrets_of(grading).hide("\n".join(texts)).splitlines()


def _secrets_of(grading: Grading) -> Secrets:
    """Of every revision, since an entry outlasts the one that it is about."""
    return known_secrets.of_run(grading.run)


def _masked(grading: Grading, entries: list[Entry]) -> list[BlindEntry]:
    if not entries:
        return []
    mask = Hiding(grading).mask

    def blind(entry: Entry) -> BlindEntry:
        row, text = entry.row, mask(entry.row.text)
        is_download = row.kind == Kind.DOWNLOAD
        file = entry.file if is_download else None
        return BlindEntry(
            id=row.key or str(row.pk),  # One that came in a bundle has no key.
            kind=row.kind,
            pane=row.pane,
            criterion=entry.criterion,
            round=row.round,
            text=text,
            at=row.at,
            number=row.pk,
            name=file_name(text, row.text) if is_download else "",
            content=None if file is None else mask(file.decode(errors="replace")),
        )

    return list(map(blind, entries))


def file_name(masked: str, original: str) -> str:
    """A table keeps its ending, which masking may have taken along with the name."""
    name = found[1] if (found := _FILE_NAME.match(masked)) else ""
    ending = found[1][-4:] if (found := _FILE_NAME.match(original)) else ""
    return name.removesuffix(ending) + ending if ending.lower() in (".csv", ".tsv") else name
