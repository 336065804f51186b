"""The apps of a report's runs as they were delivered, by configuration."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.core.paginator import Page, Paginator

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.probes import image
from benchmark.probes.models import Picture
from benchmark.probes.pictures import NO_IMAGE, TOO_BUSY
from benchmark.probes.queries import pictures_of
from benchmark.sandbox.models import FAILED, UNDER_WAY, SmokeTest, Status
from grading.reports.data.groups import Group
from grading.reports.data.report import Report
from grading.reports.data.results import RunResult
from grading.reports.options import Selection
from grading.reports.render import wording
from grading.studies.run_list import name_parts

MOST_APPS = 200  # On a page.
MOST_GROUPS = 40

# Why there is no picture, in a few words, and the cure for the whole study.
NO_ENGINE, NO_BROWSER, TURNED_OFF = "Needs Docker", "No browser image", "Pictures are off"
UNTESTED, NOT_YET, FAULT = "Not tested", "No picture yet", "Could not be taken"


class Tested(NamedTuple):
    status: str
    diagnosis: str
    contained: bool


@dataclass(frozen=True)
class App:
    result: RunResult
    ratings: list[tuple[str, float]]
    test: Tested | None  # The one that stands for the revision.
    picture: Picture | None  # It may hold only a fault.
    in_other_mode: bool
    note: str  # What the smoke test said of the page in the picture.

    @property
    def name_parts(self) -> list[str]:
        return name_parts(self.result.name)

    @property
    def has_failed(self) -> bool:
        return bool(self.test and self.test.status in FAILED)

    @cached_property
    def why_none(self) -> str:
        if self.picture:
            return {"": "", NO_IMAGE: NO_BROWSER, TOO_BUSY: NOT_YET}.get(self.picture.fault, FAULT)
        if self.test is None:
            return UNTESTED
        if self.has_failed or self.test.status in UNDER_WAY:
            return str(Status(self.test.status).label)
        if not image.is_wanted():
            return TURNED_OFF
        return NOT_YET if self.test.contained else NO_ENGINE

    @property
    def details(self) -> str:
        if self.picture:
            return self.picture.fault or self.note
        return self.test.diagnosis if self.test else ""


@dataclass(frozen=True)
class Shelf:
    """One group's apps, or the first of them."""

    title: str
    apps: list[App]
    total: int
    ratings: list[tuple[str, float, int]]  # Each with its mean, and how many runs have it.
    query: str  # For all of this group, if only some are shown.


class Gallery:
    def __init__(self, report: Report, selection: Selection, page: str | None) -> None:
        self._report, self._selection = report, selection
        delivered = Revision.objects.filter(run__study=report.study, number=0)
        self._revisions = dict(delivered.exclude(artifact=absent.DIGEST).values_list("run", "pk"))
        groups = [(group, runs) for group in report.groups if (runs := self._with_apps(group))]
        self.total = sum(len(runs) for _, runs in groups)
        self.excluded = len(report.whole.results) - len(report.whole.included)
        self.without_files = len(report.whole.included) - self.total
        self.page: Page[RunResult] | Page[tuple[Group, list[RunResult]]]
        if len(groups) == 1:
            self.page = of_runs = Paginator(groups[0][1], MOST_APPS).get_page(page)
            shown = [(*groups[0], list(of_runs))]
        else:
            self.page = of_groups = Paginator(groups, MOST_GROUPS).get_page(page)
            each = MOST_APPS if self.total <= MOST_APPS else MOST_APPS // len(of_groups) // 5 * 5
            shown = [(group, runs, runs[:each]) for group, runs in of_groups]
        apps = self._apps([run for *_, some in shown for run in some])
        self.shelves = [
            self._shelf(group, len(runs), [apps[run.run_id] for run in some], len(groups) > 1)
            for group, runs, some in shown
        ]
        self.lacking = Counter(app.why_none for app in apps.values() if app.why_none)

    @property
    def cures(self) -> dict[str, bool]:
        """For the template: which causes of a missing picture the page has."""
        names = {"engine": NO_ENGINE, "image": NO_BROWSER, "setting": TURNED_OFF}
        names |= {"test": UNTESTED, "wait": NOT_YET, "retry": FAULT}
        found = {name: True for name, words in names.items() if words in self.lacking}
        return found | ({"machine": True} if Status.ENVIRONMENT_FAULT.label in self.lacking else {})

    def _with_apps(self, group: Group) -> list[RunResult]:
        return [each for each in group.included if each.run_id in self._revisions]

    def _shelf(self, group: Group, total: int, apps: list[App], has_others: bool) -> Shelf:
        samples = ((title, group.ratings.get(key)) for key, title in self._report.scales.items())
        is_cut = has_others and len(apps) < total
        return Shelf(
            title=wording.label(self._report, group) if group.levels else "All runs",
            apps=apps,
            total=total,
            ratings=[(title, each.mean, each.n) for title, each in samples if each and each.mean],
            query=self._selection.narrowed(group.levels).query() if is_cut else "",
        )

    def _apps(self, results: Sequence[RunResult]) -> dict[int, App]:
        ids = [self._revisions[each.run_id] for each in results]
        pictures, scales = pictures_of(ids), self._report.scales
        tests, headlines = {}, {}
        rows = SmokeTest.objects.filter(revision__in=ids)
        for pk, mode, headline, *fields in rows.values_list(
            "revision", "mode", "headline", *Tested._fields
        ):
            tests[pk, mode] = Tested(*fields)
            if headline:
                headlines[pk] = mode

        def app(result: RunResult, pk: int) -> App:
            picture, mode, own = pictures.get(pk), headlines.get(pk), result.ratings
            pictured = tests.get((pk, picture.mode)) if picture else None
            return App(
                result,
                ratings=[(title, own[key]) for key, title in scales.items() if key in own],
                test=tests.get((pk, mode)),
                picture=picture,
                in_other_mode=bool(picture and picture.mode != mode),
                note=pictured.diagnosis if pictured else "",
            )

        return {each.run_id: app(each, pk) for each, pk in zip(results, ids, strict=True)}
