"""The evidence of a mark or a finding, as pages show it.

What comes out is plain values, with no time and no row's id, so an adjudicator may be given it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.db.models import Count, F, QuerySet, Window
from django.db.models.functions import RowNumber

from benchmark.probes.models import FindingEvidence
from benchmark.wording import count
from grading.scoring.evidence import OF_THE_PROBE, PROBE
from grading.scoring.models import Correction, Evidence, Mark, Screenshot

Kind = Evidence.Kind
# How many of each kind are shown for a round. They are the last ones, which led to the mark.
IN_A_LIST, IN_FULL = 12, 500
NOUNS = {
    Kind.PICTURE: "picture",
    Kind.STEP: "step",
    Kind.DOWNLOAD: "download",
    Kind.CONSOLE: "console error",
    Kind.REQUEST: "failed request",
}
ERRORS = (Kind.CONSOLE, Kind.REQUEST)
EXTRA = "Extra picture"  # As static/js/workbench/evidence.js says it.


def is_before(caption: str) -> bool:
    """Whether a probe took the picture for comparing with its last one."""
    return caption.lower().startswith("before")


@dataclass(frozen=True)
class Picture:
    address: str
    caption: str


@dataclass(frozen=True)
class Entry:
    kind: str
    text: str
    pane: int = 0  # Only where there were two to tell apart.
    address: str = ""  # Of a download's text.


@dataclass(frozen=True)
class Round:
    """What was seen of the app between two corrections."""

    title: str
    worked: bool | None
    pictures: list[Picture]  # Those of the standing mark, one for each pane.
    earlier_pictures: list[Picture]
    entries: list[Entry]
    left_out: int = 0
    held_back: int = 0  # Pictures that this reader may not see.

    @property
    def large_pictures(self) -> list[Picture]:
        """A last picture that is alone follows the one that it is to be compared with."""
        before = [each for each in self.earlier_pictures if is_before(each.caption)]
        return [*before[-1:], *self.pictures] if len(self.pictures) == 1 else self.pictures

    @property
    def small_pictures(self) -> list[Picture]:
        large = self.large_pictures
        return [each for each in self.earlier_pictures if each not in large]


@dataclass(frozen=True)
class MarkEvidence:
    rounds: list[Round] = field(default_factory=list)
    screenshots: list[Picture] = field(default_factory=list)
    summary: str = ""
    errors: str = ""
    lacks_files: bool = False  # It has some, which this reader may not open.

    def __bool__(self) -> bool:
        return bool(self.rounds or self.screenshots or self.lacks_files)

    def without_files(self) -> "MarkEvidence":
        rounds = [
            replace(
                each,
                pictures=[],
                earlier_pictures=[],
                entries=[replace(entry, address="") for entry in each.entries],
            )
            for each in self.rounds
        ]
        bare = replace(self, rounds=rounds, screenshots=[])
        return replace(bare, lacks_files=bare != self)

    @property
    def covers(self) -> list[Picture]:
        """The few that stand for it while it is folded."""
        firsts = [each.pictures[0] for each in self.rounds if each.pictures]
        return [*firsts, *self.screenshots][:3]


class Recorded:
    """The evidence of some gradings, read in a few queries however many they are."""

    def __init__(
        self,
        gradings: Collection[int],
        criteria: Collection[int] | None = None,
        *,
        most: int,
        with_findings: bool = True,
    ) -> None:
        rows = Evidence.objects.filter(grading__in=gradings)
        shots = Screenshot.objects.filter(mark__grading__in=gradings)
        if criteria is not None:
            rows = rows.filter(criterion__in=criteria)
        if not with_findings:
            rows = rows.exclude(OF_THE_PROBE)
        rows = rows.annotate(is_probes=OF_THE_PROBE)
        alike = ["grading", "criterion", "round", "is_probes", "kind"]
        found = _latest(rows, alike, ["at", "id"], most)
        self._rows: dict[tuple[int, int], list[Any]] = defaultdict(list)
        for row in sorted(found, key=attrgetter("round", "at", "id")):
            self._rows[row.grading, row.criterion].append(row)
        self._screenshots: dict[int, list[Screenshot]] = defaultdict(list)
        for shot in shots:
            self._screenshots[shot.mark_id].append(shot)
        answered = Correction.objects.filter(grading__in=gradings).exclude(round=None)
        numbers = answered.values_list("grading", "round", "number")
        self._numbers = {(grading, round): number for grading, round, number in numbers}

    def of(
        self,
        mark: Mark,
        hide: Callable[[str], str],
        address_of: Callable[[str], str],
        *,
        no_pictures_from: datetime | None = None,
    ) -> MarkEvidence:
        """`mark` may be unsaved. `hide` makes a text fit to show, and `address_of` takes a blob."""
        rows = self._rows.get((mark.grading_id, mark.criterion_id), [])
        by_round = {number: list(some) for number, some in groupby(rows, attrgetter("round"))}
        rounds, totals = [], Counter[str]()
        for number, both in by_round.items():
            title = self._title(mark, number, list(by_round))
            probes = [
                row._replace(text=row.text.removeprefix(PROBE)) for row in both if row.is_probes
            ]
            own = [row for row in both if not row.is_probes]
            lead = f"{title}, from" if title else "From"
            parts = [
                (probes, f"{lead} the probe"),
                (own, f"{lead} the live app" if probes else title),
            ]
            for some, heading in parts:
                if some:
                    totals.update({row.kind: row.among for row in some})
                    shown = _round(some, hide, address_of, no_pictures_from)
                    # It is the grader's verdict, and must not be read as the probe's.
                    worked = _worked(mark, number) if some is own else None
                    rounds.append(replace(shown, title=heading, worked=worked))
        screenshots = [
            Picture(address_of(shot.blob), f"Screenshot {place}")
            for place, shot in enumerate(self._screenshots.get(mark.pk, ()), 1)
        ]
        return _summed_up(rounds, totals, screenshots)

    def _title(self, mark: Mark, round: int, rounds: list[int]) -> str:
        """The first of several goes by the correction that it is compared across."""
        if rounds == [0]:
            return ""
        is_first = len(rounds) > 1 and round == rounds[0]
        number = self._numbers.get((mark.grading_id, rounds[1] if is_first else round))
        named = f"correction {number}" if number else "a correction"
        return f"Before {named}" if is_first else f"After {named}"


def of_findings(
    findings: Collection[int],
    hide: Callable[[str], str],
    address_of: Callable[[str], str],
    *,
    most: int = IN_FULL,
) -> dict[int, MarkEvidence]:
    """For each of these findings, in one query. `hide` and `address_of` are as for a mark."""
    shown = dict.fromkeys(findings, MarkEvidence())
    for finding, own in _rows_of_findings(findings, most).items():
        totals = Counter({row.kind: row.among for row in own})
        shown[finding] = _summed_up([_round(own, hide, address_of)], totals, [])
    return shown


def _rows_of_findings(findings: Collection[int], most: int) -> dict[int, list[Any]]:
    rows = FindingEvidence.objects.filter(finding__in=findings)
    by_finding = defaultdict(list)
    for row in sorted(_latest(rows, ["finding", "kind"], ["id"], most), key=attrgetter("id")):
        by_finding[row.finding].append(row)
    return by_finding


def _latest(rows: QuerySet[Any], alike: list[str], order: list[str], most: int) -> list[Any]:
    """The last of each group that is `alike`, and how many they are `among`."""
    group, backwards = list(map(F, alike)), [f"-{name}" for name in order]
    latest = rows.annotate(
        place=Window(RowNumber(), group, backwards), among=Window(Count("id"), group)
    ).filter(place__lte=most)
    columns = [*alike, *order, "pane", "text", "blob", "among"]
    return list(latest.order_by().values_list(*columns, named=True))


def _round(
    rows: list[Any],
    hide: Callable[[str], str],
    address_of: Callable[[str], str],
    no_pictures_from: datetime | None = None,
) -> Round:
    has_two = any(row.pane > 1 for row in rows)
    taken = [row for row in rows if row.kind == Kind.PICTURE]
    allowed = [row for row in taken if not no_pictures_from or row.at < no_pictures_from]
    earlier, last = (
        [
            Picture(address_of(row.blob), hide(row.text) + f", pane\xa0{row.pane}" * has_two)
            for row in some
        ]
        for some in _apart_from_the_last(allowed)
    )
    entries = [
        Entry(row.kind, hide(row.text), row.pane * has_two, row.blob and address_of(row.blob))
        for row in rows
        if row.kind != Kind.PICTURE
    ]
    left_out = sum({row.kind: row.among for row in rows}.values()) - len(rows)
    return Round("", None, last, earlier, entries, left_out, len(taken) - len(allowed))


def _summed_up(
    rounds: list[Round], totals: Counter[str], screenshots: list[Picture]
) -> MarkEvidence:
    words = {kind: count(totals[kind], noun) for kind, noun in NOUNS.items() if totals[kind]}
    errors = [words.pop(kind) for kind in ERRORS if kind in words]
    summary = [*words.values(), *[count(len(screenshots), "screenshot")] * bool(screenshots)]
    return MarkEvidence(rounds, screenshots, ", ".join(summary), ", ".join(errors))


def _apart_from_the_last(pictures: list[Any]) -> tuple[list[Any], list[Any]]:
    """The last taking is the panes' pictures at the end that say the same. A mark's comes first."""
    leading = [row for row in pictures if row.text != EXTRA] or pictures
    last = dict[int, Any]()
    for row in reversed(leading):
        if row.pane in last or row.text != leading[-1].text:
            break
        last[row.pane] = row
    others = [row for row in pictures if row is not last.get(row.pane)]
    return others, [last[pane] for pane in sorted(last)]


def _worked(mark: Mark, round: int) -> bool | None:
    if round in mark.failed_rounds:
        return False
    return True if round in mark.passed_rounds else None
