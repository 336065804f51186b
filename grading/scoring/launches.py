"""Which launches a grading needs."""

from operator import attrgetter

from benchmark.artifacts.models import Revision
from benchmark.probes import upkeep as probes
from benchmark.sandbox import actions as sandbox
from benchmark.sandbox.build.offers import usual_mode
from benchmark.sandbox.models import Launch
from benchmark.studies.models import Criterion, Mode
from grading.scoring.models import Grading
from grading.scoring.rules import Scorecard


def start(scorecard: Scorecard) -> None:
    """Starts or resumes the current revision, in each mode that a criterion needs."""
    grading = scorecard.grading
    if grading.revision:
        # A lead can preview a run before its task has criteria.
        modes = list(modes_of(scorecard).values()) or [usual_mode(grading.revision)]
        sandbox.launch_all(grading.revision, grading.owner_key, modes)


def modes_of(scorecard: Scorecard) -> dict[str, str]:
    criteria = [mark.criterion for mark in scorecard.marks.values()]
    revision = scorecard.grading.revision
    usual: str = Mode.DEV
    if revision and not scorecard.container_ended_broken():
        usual = usual_mode(revision)
    return {criterion.key: criterion.mode or usual for criterion in criteria}


def move_to_new_revision(scorecard: Scorecard) -> None:
    grading = scorecard.grading
    if grading.revision:
        sandbox.release(grading.owner_key, keep=[grading.revision])
        start(scorecard)
        sandbox.smoke_test(grading.revision)
        probes.recheck(grading.revision)


def modes_needed(revision: Revision) -> list[str]:
    """By the criteria of its task, before any is marked."""
    criteria = list(Criterion.objects.active().filter(task=revision.run.task_id))
    usual = usual_mode(revision)
    return [criterion.mode or usual for criterion in criteria] or [usual]


def current(grading: Grading) -> list[Launch]:
    own = sorted(sandbox.launches_of(grading.owner_key), key=attrgetter("mode"))
    return [launch for launch in own if launch.revision_id == grading.revision_id]
