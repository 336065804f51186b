"""A finished study, invented from a seed, so that the reports have something to show.

Its story follows the published one: mean scores lie close together while first-try rates do not,
the container fails most, and a browser tool costs more without helping there.
"""

import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from benchmark.studies import rubric, scales
from benchmark.studies.actions import LevelBook, add_task
from benchmark.studies.models import Criterion, Route, Run, RunLevel, Study, Task, Usage
from benchmark.studies.spend import Spend
from grading.demo.simulated_probe import SimulatedProbe
from grading.scoring import history
from grading.scoring.models import Correction, Evidence, Grading, HistoryEntry, Mark, Rating

SEED = 1
REPEATS = 8
GRADERS = ["simulated-a", "simulated-b"]
SECOND_GRADING_EVERY = 3  # Runs.


@dataclass(frozen=True)
class Model:
    fault_rate: float  # Relative to the chances in FAULTS.
    output_price: float  # Dollars per million tokens.
    look: float  # Its usual rating.


MODELS = {
    "Model A": Model(fault_rate=0.7, output_price=25, look=3.7),
    "Model B": Model(fault_rate=1.0, output_price=15, look=3.2),
    "Model C": Model(fault_rate=1.5, output_price=6, look=2.7),
}
# Effort scales faults and output; the tool scales re-read context.
EFFORTS = {"Standard": (1.15, 1.0), "High": (0.2, 1.25)}
TOOLS = {"None": 1.0, "Browser": 2.3}

# By criterion: the chance of a fault, and what the grader then writes.
FAULTS = {
    "1": (0.14, "The install stops while it compiles a native module."),
    "2": (0.55, "The container exits at start: it cannot find the built front end."),
    "4": (0.02, "Creating a board gives a server error."),
    "7": (0.10, "A dragged card springs back to its column."),
    "9": (0.04, "A new card shows in the second window only after a reload."),
    "11": (0.05, "A comment shows in the second window only after a reload."),
    "12": (0.05, "The boards are gone after a restart."),
    "13": (0.03, "The documentation does not describe the API."),
    "14": (0.05, "The CSV file has no comments in it."),
}
# By criterion: the grader's steps, and what the app reports if it fails. No app was ever on screen,
# so there are no pictures.
STEPS = {
    "4": ["Typed 'Sprint 12' in 'Board title'", "Clicked 'Create board'"],
    "7": ["Typed 'Slow builds' in 'New card'", "Dragged 'Slow builds' to 'To improve'"],
    "9": ["Typed 'Good pairing' in 'New card'", "Clicked 'Add card'"],
    "11": ["Typed 'Agreed' in 'Comment'", "Clicked 'Add comment'"],
    "12": ["Restarted the app", "Reloaded the page"],
    "14": ["Clicked 'Export CSV'"],
}
ERRORS = {
    "4": (Evidence.Kind.REQUEST, "POST /api/boards failed with status 500"),
    "7": (Evidence.Kind.CONSOLE, "TypeError: Cannot read properties of null (reading 'id')"),
    "9": (Evidence.Kind.REQUEST, "The socket /live could not connect"),
    "12": (Evidence.Kind.REQUEST, "GET /api/boards/1 failed with status 404"),
}
CHANCE_OF_REPAIR = 0.9
HARD_TO_REPAIR = {"7": 0.4}
# A second grader's chance of missing a fault, and of seeing one that the first did not.
MISSED, ONLY_SECOND = 0.12, 0.15  # The latter is relative to the chances in FAULTS.
CHANCE_OF_TELLING = 0.06
CHANCE_OF_NO_IDEA = 0.4

FaultChance = Callable[[str, float], float]  # From a criterion's key and its chance in FAULTS.


@transaction.atomic
def create_simulated_study() -> Study:
    study = Study.objects.create(
        slug="simulated",
        name="Simulated study",
        description="Every run, mark, finding and cost here is simulated. The models do not exist.",
        simulated=True,
        seed=SEED,
        withheld_percent=50,  # At the usual 20, these few runs would have too few failures.
    )
    simulation = _Simulation(add_task(study, rubric.built_in("retro-board")))
    for model, effort, tool, repeat in itertools.product(MODELS, EFFORTS, TOOLS, range(REPEATS)):
        simulation.add_run(model, effort, tool, repeat + 1)
    simulation.add_guesses()
    simulation.add_second_gradings()
    simulation.add_times()
    simulation.save_with_probe(_is_withheld)
    history.record(study, None, "simulated", after={"seed": SEED})
    return study


def _is_withheld(index: int) -> bool:
    """Half of each configuration, with all that are graded twice, so that those are independent."""
    first = index - index % REPEATS
    own = sorted(range(first, first + REPEATS), key=lambda each: -each % SECOND_GRADING_EVERY)
    return index in own[: REPEATS // 2]


class _Simulation:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.criteria = list(task.criteria.all())
        self.scales = list(task.rating_scales.all())
        self.book = LevelBook(task.study)
        self.random = random.Random(SEED)
        self.clock = timezone.now() - timedelta(days=7)
        self.runs: list[Run] = []
        self.models: list[Model] = []  # One for each run.
        self.levels: list[RunLevel] = []
        self.usages: list[Usage] = []
        self.gradings: list[Grading] = []
        self.marks: list[Mark] = []
        self.ratings: list[Rating] = []
        self.history: list[HistoryEntry] = []
        self.corrections: list[tuple[Correction, Criterion]] = []

    def add_run(self, model_name: str, effort: str, tool: str, repeat: int) -> None:
        model = MODELS[model_name]
        fault_scale, output_scale = EFFORTS[effort]
        name = f"{model_name} {effort} {tool} {repeat}".lower().replace(" ", "-")
        run = Run(study=self.task.study, task=self.task, name=name)
        self.levels += self.book.rows(run, {"model": model_name, "effort": effort, "tool": tool})
        self._add_usage(run, Usage.Scope.DELIVERY, model, output_scale, TOOLS[tool])
        self.models.append(model)
        grading = self._add_grading(
            run, len(self.runs), 0, model, lambda _, chance: chance * model.fault_rate * fault_scale
        )
        look = self.random.gauss(model.look, 0.4)
        for scale in self.scales:
            value = min(5, max(1, round(self.random.gauss(look, 0.5))))
            self.ratings.append(Rating(grading=grading, scale=scale, value=value))
        self.runs.append(run)

    def add_second_gradings(self) -> None:
        for index in range(0, len(self.runs), SECOND_GRADING_EVERY):
            run = self.runs[index]
            seen = {each.key for sent, each in self.corrections if sent.grading.run is run}

            def fault_chance(key: str, chance: float, seen: set[str] = seen) -> float:
                return 1 - MISSED if key in seen else chance * ONLY_SECOND

            self._add_grading(run, index, 1, self.models[index], fault_chance)

    def _add_grading(
        self, run: Run, index: int, place: int, model: Model, fault_chance: FaultChance
    ) -> Grading:
        grading = Grading(
            study=self.task.study,
            run=run,
            grader_name=GRADERS[(index + place) % len(GRADERS)],
            place=place,
            state=Grading.State.SUBMITTED,
            blind=True,
            created_at=self._later(),
        )
        self._add_marks(grading, model, fault_chance)
        grading.submitted_at = self._later()
        self.gradings.append(grading)
        return grading

    def _add_marks(self, grading: Grading, model: Model, fault_chance: FaultChance) -> None:
        causes: dict[str, Criterion] = {}  # For each broken criterion, the one at fault.
        reached: dict[str, int] = {}  # The round from which what depends on each can be judged.
        for criterion in self.criteria:
            reached[criterion.key] = first = max(
                map(reached.__getitem__, criterion.depends_on), default=0
            )
            mark = Mark(grading=grading, criterion=criterion, outcome=scales.FIRST_TRY)
            chance, message = FAULTS.get(criterion.key, (0, ""))
            if cause := next((causes[key] for key in criterion.depends_on if key in causes), None):
                mark.outcome, mark.blocked_by = scales.BROKEN, cause
                causes[criterion.key] = cause
            elif self.random.random() < fault_chance(criterion.key, chance):
                mark.failed_rounds = [first]
                self._add_correction(grading, criterion, message, model)
                reached[criterion.key] = grading.round
                if self.random.random() < HARD_TO_REPAIR.get(criterion.key, CHANCE_OF_REPAIR):
                    mark.outcome, mark.passed_rounds = scales.CORRECTED, [grading.round]
                else:
                    mark.outcome = scales.BROKEN
                    mark.failed_rounds.append(grading.round)
                    # With no container, the rest is judged in dev mode, so that blocks nothing.
                    if not criterion.mode:
                        causes[criterion.key] = criterion
            else:
                mark.passed_rounds = [first]
            mark.updated_at = self.clock
            self.marks.append(mark)

    def _add_correction(
        self, grading: Grading, criterion: Criterion, message: str, model: Model
    ) -> None:
        grading.round += 1
        sent_at = self._later()
        correction = Correction(
            grading=grading,
            number=grading.round,
            round=grading.round,
            message=message,
            state=Correction.State.ANSWERED,
            route=Route.RECORDED,
            usage=self._add_usage(grading.run, Usage.Scope.CORRECTION, model, 0.08, 2.0),
            created_at=sent_at,
            queued_at=sent_at,
            sent_at=sent_at,
            answered_at=self._later(),
        )
        self.corrections.append((correction, criterion))

    def _add_usage(
        self, run: Run, scope: str, model: Model, size: float, rereading: float
    ) -> Usage:
        def about(tokens: float) -> int:
            return round(tokens * size * self.random.lognormvariate(0, 0.18))

        fresh, output = about(3_000), about(44_000)
        read, written = about(2_300_000 * rereading), about(90_000)
        # Input is priced at a fifth of output; cache reads and writes at 0.1 and 1.25 of input.
        as_output = output + (fresh + 0.1 * read + 1.25 * written) / 5
        cost = round(as_output * model.output_price / 1e6, 2)
        spend = Spend(cost, fresh, output, read, written, "simulated")
        self.usages.append(Usage(run=run, scope=scope, **asdict(spend)))
        return self.usages[-1]

    def add_guesses(self) -> None:
        """Drawn last, so that the marks do not depend on them."""
        study = self.task.study
        study.guess_factor = factor = study.factors.get(name="model")
        study.save(update_fields=["guess_factor"])
        levels = list(factor.levels.all())
        actual = [each.level for each in self.levels if each.factor == factor]
        for grading, level in zip(self.gradings, actual, strict=True):
            grading.guessed_factor = factor
            if self.random.random() < CHANCE_OF_TELLING:
                grading.guess, grading.could_tell = level, "Its look is like an earlier run's."
            elif self.random.random() >= CHANCE_OF_NO_IDEA:
                grading.guess = self.random.choice(levels)

    def add_times(self) -> None:
        """What the workbench would have logged around each correction. Drawn last, too."""
        for correction, criterion in self.corrections:
            grading, subject = correction.grading, f"correction {correction.number}"
            writing, rechecking = (timedelta(seconds=self.random.randint(20, 85)) for _ in range(2))
            sent, answered = correction.created_at, correction.answered_at or self.clock
            self.history += [
                HistoryEntry(
                    study=grading.study,
                    grading=grading,
                    actor=grading.grader_name,
                    action=action,
                    subject=about,
                    at=at,
                )
                for action, about, at in [
                    ("marked", criterion.key, sent - writing),
                    ("wrote a correction", subject, sent),
                    ("marked", criterion.key, answered + rechecking),
                ]
            ]

    def _evidence(self) -> Iterator[Evidence]:
        for mark in (each for each in self.marks if each.failed_rounds):
            key = mark.criterion.key
            seen = {"grading": mark.grading, "criterion": mark.criterion, "at": mark.updated_at}
            for round in (*mark.failed_rounds, *mark.passed_rounds):
                entries = [(Evidence.Kind.STEP, text) for text in STEPS.get(key, [])]
                if round in mark.failed_rounds and key in ERRORS:
                    entries.append(ERRORS[key])
                for kind, text in entries:
                    yield Evidence(**seen, round=round, pane=1, kind=kind, text=text)

    def _later(self) -> datetime:
        self.clock += timedelta(minutes=self.random.randint(3, 15))
        return self.clock

    def save_with_probe(self, is_withheld: Callable[[int], bool]) -> None:
        probe = SimulatedProbe(self.task, SEED)
        probe.assist(self.marks, [each for each, _ in self.corrections], is_withheld)
        self.save()
        probe.save()

    def save(self) -> None:
        Run.objects.bulk_create(self.runs)
        RunLevel.objects.bulk_create(self.levels)
        Usage.objects.bulk_create(self.usages)
        Grading.objects.bulk_create(self.gradings)
        Mark.objects.bulk_create(self.marks)
        Evidence.objects.bulk_create(self._evidence())
        Rating.objects.bulk_create(self.ratings)
        Correction.objects.bulk_create(correction for correction, _ in self.corrections)
        HistoryEntry.objects.bulk_create(self.history)
        naming = Correction.criteria.through
        naming.objects.bulk_create(
            naming(correction=correction, criterion=criterion)
            for correction, criterion in self.corrections
        )
