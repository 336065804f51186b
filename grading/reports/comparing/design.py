"""What a comparison can be trusted for: whether levels were randomised, and graders blind."""

from dataclasses import dataclass

from django.db.models import Q

from benchmark.plans.models import PlannedRun
from grading.reports.blinding import Guesses
from grading.reports.comparing.comparison import Comparison
from grading.reports.comparing.strata import Side
from grading.scoring.models import Grading


@dataclass(frozen=True)
class Design:
    """Counts are of the runs compared, each by its primary grading."""

    runs: int
    randomised: int
    blind: int
    unblinded: int
    imported: int  # How these were graded is not on record.
    could_tell: int
    guesses: Guesses | None  # Of the compared factor's level.


def design_of(comparison: Comparison) -> Design:
    study, counted = comparison.report.study, comparison.both.counted
    planned = PlannedRun.objects.filter(plan__study=study, run__isnull=False)
    plans = dict(planned.values_list("run", "plan"))

    def plans_of(side: Side) -> list[int]:
        return [plans[each.run_id] for each in side.counted if each.run_id in plans]

    randomised = 0
    for stratum in comparison.strata if plans else ():
        # Two plans of one level each were never shuffled together.
        a, b = plans_of(stratum.a), plans_of(stratum.b)
        shared = set(a) & set(b)
        randomised += sum(plan in shared for plan in a + b)

    primary = {each.grading_id for each in counted}
    doubtful = Grading.objects.filter(Q(blind=False) | ~Q(could_tell=""), study=study)
    rows = [row for row in doubtful.values_list("pk", "blind", "imported") if row[0] in primary]
    imported = sum(imported and not blind for _, blind, imported in rows)
    unblinded = sum(each.unblinded for each in counted)
    asked = study.factors.filter(pk=study.guess_factor_id or 0, name=comparison.factor).exists()
    guesses = comparison.report.blinding.guesses if asked else []
    return Design(
        runs=len(counted),
        randomised=randomised,
        blind=len(counted) - imported - unblinded,
        unblinded=unblinded,
        imported=imported,
        could_tell=sum(blind for _, blind, _ in rows),
        guesses=next((each for each in guesses if each.factor == comparison.factor), None),
    )
