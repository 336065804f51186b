"""What a new study's lead has still to do on the way to its first report."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef

from benchmark.jobs.notices import announce, study_topic
from benchmark.probes import image
from benchmark.probes.models import Finding
from benchmark.sandbox.models import SmokeTest, Status
from benchmark.studies.models import Availability, Study
from benchmark.wording import count
from grading.access.permissions import Need, Standing
from grading.accounts.models import Role
from grading.scoring.assignment.availability import criteria_by_task, deliveries
from grading.scoring.models import Grading
from grading.studies.contradictions import contradicted_runs
from grading.studies.coverage import Coverage, coverage_of
from grading.studies.factors import factors_of
from grading.studies.launch_board import WAITING, Board


@dataclass(frozen=True)
class Item:
    label: str
    hint: str
    done: bool
    route: str  # Blank where the seal closes it.
    optional: bool = False  # It is never the next step.


@dataclass(frozen=True)
class Checklist:
    items: list[Item]

    @property
    def next(self) -> Item | None:
        return next((item for item in self.items if not (item.done or item.optional)), None)


def checklist_of(study: Study, standing: Standing) -> Checklist | None:
    """For a sealed lead it is worked out from nothing that depends on a configuration."""
    if study.checklist_done or study.simulated or not standing.allows(Need.MANAGE):
        return None
    unsealed = standing.allows(Need.CONFIGURATION)
    covered = coverage_of(study)
    graded = covered.graded > 0
    needs_graders = (
        unsealed and covered.graded < covered.runs and not covered.here and _needs_graders(study)
    )
    is_graded = graded and not needs_graders
    runs, has_grader = study.runs.count(), study.memberships.filter(role=Role.GRADER).exists()
    return Checklist(
        [
            Item(
                "Set up the rubric",
                "Say what graders check.",
                bool(criteria_by_task(study)),
                "rubric",
            ),
            Item(
                "Import the runs",
                f"{count(runs, 'run')}." if runs else "A folder of apps, an archive or a table.",
                runs > 0,
                "import" if unsealed else "",
            ),
            *(
                [_factors(study, runs), *_launches(study, runs), *_probes(study, runs)]
                if unsealed
                else []
            ),
            Item(
                "Invite a grader",
                "Grades are in already." if is_graded and not has_grader else "Or become one.",
                is_graded or has_grader,
                "people",
            ),
            _grading(study, standing, covered, is_graded),
            Item(
                "Read the report",
                "It fills in as runs are graded." if unsealed else "It opens once you are done.",
                False,
                "report" if unsealed else "",
            ),
        ]
    )


def _factors(study: Study, runs: int) -> Item:
    factors = factors_of(study)
    misses = sum(len(factor.near_misses) for factor in factors)
    known = any(factor.unknown < runs for factor in factors)
    if doubted := contradicted_runs(study):
        hint = f"{count(doubted, 'run')} with a level that was not what ran."
    elif misses:
        hint = f"Levels that may be one: {count(misses, 'pair')}."
    else:
        hint = f"{count(len(factors), 'factor')}." if known else "Say what varies between runs."
    return Item("Check the factors", hint, known and not (misses or doubted), "factors")


def _launches(study: Study, runs: int) -> list[Item]:
    """An app's own failure is a result, so only waiting and our own faults leave this undone."""
    label = "See the apps start"
    if not runs:
        return [Item(label, "It needs Docker.", False, "launches")]
    counts = {status: number for status, _, number in Board(study, "").tally()}
    if not (total := sum(counts.values())):
        return []
    waiting, faults = counts[WAITING], counts[Status.ENVIRONMENT_FAULT]
    if faults:
        hint = f"This machine could not launch {faults:,}."
    else:
        hint = f"{counts[Status.READY]:,} of {total:,} ready{' so far' if waiting else ''}."
    return [Item(label, hint, not (waiting or faults), "launches")]


def _probes(study: Study, runs: int) -> list[Item]:
    """Only where a probe could run, or has been at work."""
    if Finding.objects.filter(probing__probe__task__study=study, probing__trial=False).exists():
        return [Item("Let a probe click", "It has findings.", True, "probes", optional=True)]
    tests = SmokeTest.objects.filter(
        revision__run__study=study, status=Status.READY, contained=True
    )
    if not image.is_wanted() or (runs and not tests.exists()):
        return []
    hint = "Optional. It tries the criteria first."
    return [Item("Let a probe click", hint, False, "probes", optional=True)]


def _grading(study: Study, standing: Standing, covered: Coverage, graded: bool) -> Item:
    label, unsealed = "Get a run graded", standing.allows(Need.CONFIGURATION)
    if covered.runs and not graded and not deliveries().filter(run__study=study).exists():
        route = "import" if unsealed else ""
        return Item(label, "No run has an artifact. Import those, or grades.", False, route)
    route = "my-gradings" if standing.allows(Need.GRADE) else "progress"
    hint = f"{covered}." if unsealed and covered.graded else "Graders work blind."
    return Item(label, hint, graded, route)


def _needs_graders(study: Study) -> bool:
    """Imported marks of other runs do not finish this step."""
    marked = Grading.objects.filter(run=OuterRef("run"), state=Grading.State.SUBMITTED)
    counted = deliveries().filter(run__task__in=criteria_by_task(study), run__excluded_because="")
    return counted.exclude(run__availability=Availability.CLOSED).filter(~Exists(marked)).exists()


@transaction.atomic
def finish(study: Study) -> None:
    if Study.objects.filter(pk=study.pk, checklist_done=False).update(checklist_done=True):
        announce(study_topic(study.pk))
