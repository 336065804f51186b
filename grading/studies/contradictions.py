"""Levels that were not what ran, as a lead sees and settles them."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db import transaction

from benchmark.contradictions.claims import names_it
from benchmark.contradictions.models import Contradiction
from benchmark.inputs import BadInput
from benchmark.studies.models import Level, Run, Study
from benchmark.transcripts.model_names import contradicting
from benchmark.transcripts.reading import Reading
from benchmark.wording import count
from grading.accounts.models import Person
from grading.scoring.assignment import lineup
from grading.scoring.refusals import typed
from grading.studies import bulk, factors
from grading.studies.run_list import digest_of


@dataclass(frozen=True)
class Alike:
    """Runs with the same level, in whose place the same thing ran."""

    level: Level
    ran: str
    kept_because: str
    rows: list[Contradiction]

    @property
    def runs(self) -> list[Run]:
        return [row.run for row in self.rows]

    @property
    def sources(self) -> str:
        return " and ".join(sorted({row.get_source_display() for row in self.rows}))

    @property
    def key(self) -> str:
        """A form sends it back, so that exactly the runs that were on show are settled."""
        what = self.level.pk, self.ran, self.kept_because, digest_of(x.pk for x in self.runs)
        return hashlib.sha256(repr(what).encode()).hexdigest()[:16]

    @property
    def likely_level(self) -> str:
        """The study's own name for what ran, if just one fits."""
        names = self.level.factor.levels.exclude(pk=self.level.pk).values_list("name", flat=True)
        fitting = [name for name in names if names_it(name, self.ran)]
        return fitting[0] if len(fitting) == 1 else self.ran

    @property
    def were_drawn(self) -> bool:
        """Whether a plan gave them all the level at random, so that it cannot be changed."""
        runs = Run.objects.filter(pk__in=[run.pk for run in self.runs])
        return len(factors.assigned_by_plans(runs, self.level.factor)) == len(self.rows)


def contradictions_in(study: Study) -> list[Alike]:
    """Those of runs that count, the unsettled first."""
    rows = Contradiction.objects.current().filter(run__study=study, run__excluded_because="")
    alike = defaultdict(list)
    for row in rows.select_related("level__factor", "run").order_by("run__name"):
        alike[row.level, row.ran, row.kept_because].append(row)
    found = [Alike(*key, rows) for key, rows in alike.items()]
    return sorted(found, key=lambda x: (bool(x.kept_because), x.level.factor_id, x.level.name))


def contradicted_runs(study: Study) -> int:
    """Of the runs that count, those that wait for a lead's word."""
    rows = Contradiction.objects.unsettled().filter(run__study=study, run__excluded_because="")
    return rows.values("run").distinct().count()


class Doubts(NamedTuple):
    levels: list[Contradiction]
    # The models that did the work, where they cannot be the one in the agent's settings.
    other_models: list[str]


def doubts_about(run: Run, readings: Sequence[Reading]) -> Doubts:
    levels = list(run.contradictions.current().select_related("level__factor"))
    model = str(run.agent_settings.get("model", ""))
    used = {name for each in readings for name in contradicting(model, each)}
    return Doubts(levels, sorted(x for x in used if not any(x in each.ran for each in levels)))


@transaction.atomic
def keep_level(study: Study, key: str, reason: str, *, actor: Person | None) -> int:
    """The runs count under their level again. Returns how many."""
    if not (reason := typed(reason).strip()):
        raise BadInput("Give a reason for keeping the level. Reports show it.")
    return _set_reason(_current(study, key), reason, "kept a contradicted level", actor)


@transaction.atomic
def unsettle(study: Study, key: str, *, actor: Person | None) -> int:
    return _set_reason(_current(study, key), "", "doubted a contradicted level again", actor)


@transaction.atomic
def change_level(study: Study, key: str, name: str, *, actor: Person | None) -> bulk.Done:
    alike = _current(study, key)
    ids = [run.pk for run in alike.runs]
    return bulk.set_level(study, ids, alike.level.factor.name, name, actor=actor)


@transaction.atomic
def exclude_runs(study: Study, key: str, *, actor: Person | None) -> bulk.Done:
    alike = _current(study, key)
    reason = f"Ran with {alike.ran}, not with {alike.level.factor.name} {alike.level.name}"
    return bulk.exclude(study, [run.pk for run in alike.runs], reason, actor=actor)


def _current(study: Study, key: str) -> Alike:
    lineup.take_turn(study.pk)
    for alike in contradictions_in(study):
        if alike.key == key:
            return alike
    raise BadInput("Those runs have changed since the page was shown. Nothing was changed.")


def _set_reason(alike: Alike, reason: str, action: str, actor: Person | None) -> int:
    level = alike.level
    for row in alike.rows:
        row.kept_because = reason
    Contradiction.objects.bulk_update(alike.rows, ["kept_because"], batch_size=500)
    factors.log(
        level.factor.study,
        actor,
        action,
        f"{level.factor.name} of {count(len(alike.rows), 'run')}",
        before=factors.by_level([(run.name, level.name) for run in alike.runs]),
        after={"ran": alike.ran},
        reason=reason,
    )
    return len(alike.rows)
