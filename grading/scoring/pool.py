"""Which runs a grader may take, and in what order. Nothing here writes."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.db.models import Q
from django.utils import timezone

from benchmark.studies.models import RunLevel, Study
from grading.accounts.models import Person, Role
from grading.scoring.models import Calibration, Correction, Grading, Repeat

Kind, State = Grading.Kind, Grading.State


def lot(study: Study, *about: object) -> float:
    """A number from 0 up to 1, which the study's seed fixes for whatever it is about."""
    digest = hashlib.sha256(repr((study.seed, *about)).encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48


class Quotas:
    """The runs that are to be graded, and how many graders each needs."""

    def __init__(self, study: Study) -> None:
        self._study = study
        runs = study.runs.filter(excluded_because="", revisions__owner="").order_by()
        rows = list(runs.values_list("pk", "name", "task__key"))
        self.names = {pk: name for pk, name, _ in rows}
        self.configurations: dict[int, tuple[str, ...]] = {pk: (task,) for pk, _, task in rows}
        levels = RunLevel.objects.filter(run__study=study).order_by("factor")
        for run_id, factor, level in levels.values_list("run", "factor__name", "level__name"):
            if run_id in self.configurations:
                self.configurations[run_id] += (factor, level)

    def of(self, run_id: int) -> int:
        return max(self._study.graders_per_run, 2 if run_id in self._doubled else 1)

    @cached_property
    def _doubled(self) -> set[int]:
        if not self._study.double_percent:
            return set()
        return set(self.sample(list(self.names), self._study.double_percent, "double"))

    def sample(self, run_ids: list[int], percent: int, *purpose: object) -> list[int]:
        """Takes runs at even steps along the configurations, so that each gives its share."""
        study = self._study

        def place(run_id: int) -> tuple[float, float]:
            within = lot(study, *purpose, self.names[run_id])
            return lot(study, *purpose, self.configurations[run_id]), within

        # Starting half a step along rounds the number of runs to the nearest.
        return [
            run_id
            for index, run_id in enumerate(sorted(run_ids, key=place))
            if ((index + 1) * percent + 50) // 100 > (index * percent + 50) // 100
        ]


@dataclass(frozen=True)
class Offer:
    run_id: int
    kind: Grading.Kind = Kind.REGULAR
    place: int | None = None
    displaces: int | None = None  # The id of an idle claim that taking this would end.


class Pool:
    """What is left for one person."""

    def __init__(self, study: Study, person: Person) -> None:
        self._study, self._person = study, person
        self._quotas = Quotas(study)
        own = study.gradings.filter(grader=person, imported=False)
        # A run whose claim lapsed may be taken again; one that was passed on may not.
        self._taken = set(own.exclude(state=State.ABANDONED).values_list("run", "kind"))
        # Whoever has opened a run's dispute knows its marks, and can no longer grade it.
        opened = person.adjudications.filter(run__study=study).exclude(opened_at=None)
        self._taken |= {(pk, Kind.REGULAR) for pk in opened.values_list("run", flat=True)}
        self.held_by_others = 0
        self.due_later = 0
        self.offers = [*self._calibrations(), *self._regular(), *self._repeats()]

    def first(self) -> Offer | None:
        """Calibration first, and others' idle claims last.

        In between, the configuration of which the grader has had the smallest share comes next,
        with a seeded jitter. That spreads configurations evenly over graders and over time.
        """
        study, name, configurations = (
            self._study,
            self._person.username,
            self._quotas.configurations,
        )
        sizes = Counter(configurations.values())
        had = Counter(configurations.get(run_id) for run_id, _ in self._taken)
        turns = {
            each: (had[each] + lot(study, name, each, had[each])) / size
            for each, size in sizes.items()
        }

        def order(offer: Offer) -> tuple[int, float, float]:
            if offer.kind == Kind.CALIBRATION:
                return 0, offer.run_id, 0
            turn = turns[configurations[offer.run_id]]
            tier = 2 if offer.displaces else 1
            return tier, turn, lot(study, name, self._quotas.names[offer.run_id])

        return min(self.offers, key=order, default=None)

    def _calibrations(self) -> list[Offer]:
        known = Calibration.objects.filter(run__study=self._study)
        run_ids = known.exclude(known__grader=self._person).values_list("run", flat=True)
        return [
            Offer(run_id, Kind.CALIBRATION)
            for run_id in run_ids
            if (run_id, Kind.CALIBRATION) not in self._taken
        ]

    def _regular(self) -> list[Offer]:
        holders: dict[int, dict[int | None, tuple[int, str]]] = defaultdict(dict)
        placed = self._study.gradings.exclude(place=None)
        for pk, run_id, place, state in placed.values_list("pk", "run", "place", "state"):
            holders[run_id][place] = pk, state
        idle, offers = self._idle_claims(), []
        for run_id in self._quotas.names:
            if (run_id, Kind.REGULAR) in self._taken:
                continue
            held, quota = holders[run_id], self._quotas.of(run_id)
            lapsed = [(place, pk) for place, (pk, _) in held.items() if pk in idle]
            if len(held) < quota:
                offers.append(Offer(run_id, place=min(set(range(quota)) - held.keys())))
            elif lapsed:
                offers.append(Offer(run_id, Kind.REGULAR, *lapsed[0]))
            elif any(state == State.OPEN for _, state in held.values()):
                self.held_by_others += 1
        return offers

    def _idle_claims(self) -> set[int]:
        """They lapse only when someone else wants the run, so a weekend off costs nobody's work."""
        study = self._study
        graders = study.memberships.filter(role=Role.GRADER).values("person")
        quiet = Q(active_at__lt=timezone.now() - timedelta(hours=study.claim_hours))
        quiet &= ~Q(corrections__state=Correction.State.SENT) & Q(submitted_at=None)
        claims = study.gradings.filter(quiet | ~Q(grader__in=graders), state=State.OPEN)
        return set(claims.values_list("pk", flat=True))

    def _repeats(self) -> list[Offer]:
        drawn = Repeat.objects.filter(of__study=self._study, of__grader=self._person)
        offers = []
        for run_id, due_at in drawn.values_list("of__run", "due_at"):
            if run_id in self._quotas.names and (run_id, Kind.REPEAT) not in self._taken:
                if due_at <= timezone.now():
                    offers.append(Offer(run_id, Kind.REPEAT))
                else:
                    self.due_later += 1
        return offers
