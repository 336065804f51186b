"""How far studies and their people have come."""

from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from benchmark.studies.models import Criterion, Study
from grading.access import invitations
from grading.access.permissions import Need, Standing, standings_of
from grading.accounts.models import Membership, Person, Role
from grading.accounts.people import has_password
from grading.scoring import misses
from grading.scoring.models import Grading
from grading.studies import coverage
from grading.studies.coverage import Coverage


@dataclass(frozen=True)
class Tally:
    """One person's gradings in one study, of every kind: they must not spot their repeats."""

    open: int = 0
    submitted: int = 0


@dataclass(frozen=True)
class Overview:
    """For leads and exporters only: the description may name configurations."""

    description: str
    coverage: Coverage
    has_graders: bool
    has_criteria: bool  # A study of rewards alone has none.
    has_misses: bool  # That wait for a lead.


@dataclass(frozen=True)
class Step:
    label: str
    route: str


@dataclass(frozen=True)
class Card:
    standing: Standing
    own: Tally | None
    overview: Overview | None
    steps: list[Step]  # The first is the obvious one.


@dataclass(frozen=True)
class Member:
    person: Person
    roles: list[Role]
    tally: Tally
    has_password: bool
    may_get_link: bool


def cards_of(person: Person) -> list[Card]:
    tallies = _tallies(person.gradings.all(), "study")
    standings = standings_of(person)
    overviews = _overviews([study for study, own in standings.items() if own.allows(Need.RESULTS)])
    cards = []
    for study, standing in standings.items():
        own = tallies.get(study.pk, Tally()) if standing.allows(Need.GRADE) else None
        overview = overviews.get(study)
        cards.append(Card(standing, own, overview, _steps(standing, own, overview)))
    return cards


def members_of(study: Study, viewer: Person) -> list[Member]:
    tallies = _tallies(study.gradings.all(), "grader")
    held = set(study.memberships.values_list("person", "role"))
    people = Person.objects.filter(Q(pk__in={pk for pk, _ in held}) | Q(is_owner=True))
    barred = invitations.reasons_not_to_issue(viewer, [each for each in people if each != viewer])
    return [
        Member(
            person,
            [role for role in Role if (person.pk, role) in held],
            tallies.get(person.pk, Tally()),
            has_password(person),
            person != viewer and person not in barred,
        )
        for person in people
    ]


def _tallies(gradings: QuerySet[Grading], by: str) -> dict[int, Tally]:
    rows = (
        gradings.filter(imported=False)
        .values_list(by)
        .annotate(
            open=Count("pk", filter=Q(state=Grading.State.OPEN)),
            submitted=Count("pk", filter=Q(state=Grading.State.SUBMITTED)),
        )
    )
    return {key: Tally(*counts) for key, *counts in rows}


def _overviews(studies: list[Study]) -> dict[Study, Overview]:
    covered = coverage.by_study(studies)
    graders = Membership.objects.filter(study__in=studies, role=Role.GRADER)
    criteria = Criterion.objects.active().filter(task__study__in=studies).order_by()
    gradable = set(criteria.values_list("task__study", flat=True).distinct())
    staffed = set(graders.values_list("study", flat=True))
    missed = set(misses.waiting(*studies).values_list("probe__task__study", flat=True))
    return {
        each: Overview(
            each.description,
            covered[each.pk],
            has_graders=each.pk in staffed,
            has_criteria=each.pk in gradable,
            has_misses=each.pk in missed,
        )
        for each in studies
    }


def _steps(standing: Standing, own: Tally | None, overview: Overview | None) -> list[Step]:
    steps = []
    leads = standing.allows(Need.CONFIGURATION)
    if overview and leads and not overview.coverage.runs:
        return [Step("Import runs", "import")]
    if own:
        steps.append(Step("Continue grading" if own.open else "Grade", "my-gradings"))
    if Role.ADJUDICATOR in standing.roles:
        steps.append(Step("Settle disputes", "disputes"))
    if overview:
        covered = overview.coverage
        unfinished = covered.graded + covered.closed < covered.runs
        if leads and unfinished and overview.has_criteria and not overview.has_graders:
            steps.append(Step("Invite graders", "people"))
        if covered.graded or (covered.runs and not overview.has_criteria):
            steps.append(Step("Read the report", "report"))
        steps.append(Step("See the runs", "runs") if leads else Step("Export", "export"))
    elif standing.allows(Need.MANAGE):
        steps.append(Step("See progress", "progress"))
    return steps
