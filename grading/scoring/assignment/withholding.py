"""Which runs are graded with the findings withheld, so that a probe can be measured.

It is a systematic sample within each configuration, in the order of the claims. Every run has the
same chance, and at any moment each configuration is within one run of its share.
"""

import hashlib
import random

from benchmark.studies.models import Run, Study
from grading.accounts.models import Person
from grading.scoring.models import Grading, WithheldShare

# Starts that are this far apart lie evenly, however many configurations there turn out to be.
_GOLDEN_PERCENT = 61.803398875


def findings_for(study: Study, run: Run, kind: str, grader: Person) -> str:
    """For a grading that is being claimed, in the claim's turn, of a task with a probe on show."""
    if kind == Grading.Kind.CALIBRATION:  # It measures the grader's own eye.
        return ""
    if kind == Grading.Kind.REPEAT:  # On the same terms as the grading that it repeats.
        repeated = run.gradings.filter(grader=grader, state=Grading.State.SUBMITTED)
        return repeated.values_list("findings", flat=True).first() or ""
    if earlier := run.gradings.exclude(findings="").values_list("findings", flat=True).first():
        return earlier
    return Grading.Findings.WITHHELD if _is_next(study, run) else Grading.Findings.SHOWN


def _is_next(study: Study, run: Run) -> bool:
    levels = sorted(run.levels.values_list("level", flat=True))
    shares = WithheldShare.objects.filter(study=study)
    share, _ = shares.get_or_create(
        study=study,
        configuration=hashlib.sha256(repr(levels).encode()).hexdigest(),
        defaults={"percent": lambda: _start(study.seed, shares.count())},
    )
    is_due, share.percent = divmod(share.percent + study.withheld_percent, 100)
    share.save(update_fields=["percent"])
    return bool(is_due)


def _start(seed: int, place: int) -> float:
    return (random.Random(f"withheld {seed}").uniform(0, 100) + place * _GOLDEN_PERCENT) % 100
