"""The demo's three studies, and the three people who work in them."""

import json
import random
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from benchmark.artifacts import blobs, store
from benchmark.artifacts.intake import StoredFile
from benchmark.sandbox.actions import smoke_test
from benchmark.studies import rubric
from benchmark.studies.actions import LevelBook, add_task
from benchmark.studies.models import Route, RunLevel, Study
from benchmark.transcripts.actions import keep_with_run
from grading.access.roles import add_role
from grading.accounts.models import Person, Role
from grading.demo import many_tasks, variants
from grading.demo.simulated import create_simulated_study
from grading.scoring.assignment import ahead
from grading.scoring.probes import add_built_in
from grading.studies.actions import create_study

NOTICE = "This transcript is simulated: a script wrote it, and its tokens and cost are made up."
PROMPT = "Build a real-time retrospective board, with a Dockerfile and documentation."
WRITTEN = ("store.py", "routes.py", "server.py", "static/board.js", "Dockerfile", "README.md")


def simulated_transcript(name: str, model: str, cost: float, files: dict[str, bytes]) -> StoredFile:
    actions = [("Shell", {"command": "ls -A"}, "", "First, a look at the folder.")]
    for path in WRITTEN:
        content = files[path].decode()
        actions.append(("Write", {"path": path, "content": content}, f"Wrote {path}.", ""))
    actions += [
        ("Read", {"path": "routes.py"}, files["routes.py"].decode(), "Now to check the routes."),
        ("Shell", {"command": "python -m compileall -q ."}, "", ""),
    ]
    steps: list[dict[str, Any]] = [
        {"source": "user", "message": PROMPT},
        {"source": "agent", "message": NOTICE},
    ]
    for number, (tool, arguments, result, message) in enumerate(actions):
        call = {"tool_call_id": f"call-{number}", "function_name": tool, "arguments": arguments}
        results = [{"source_call_id": f"call-{number}", "content": result}]
        steps.append(
            {
                "source": "agent",
                "message": message,
                "tool_calls": [call],
                "observation": {"results": results},
            }
        )
    steps.append(
        {"source": "agent", "message": "The board is built. README.md says how to run it."}
    )

    chance, context = random.Random(name), 0
    for step in steps[1:]:
        written = chance.randint(2500, 7000) if context else 18_000
        step["metrics"] = {
            "prompt_tokens": context + written + chance.randint(5, 60),
            "cached_tokens": context,
            "completion_tokens": round(cost * chance.randint(1200, 2800)),
            "extra": {"cache_creation_input_tokens": written},
        }
        context += written
    document = {
        "schema_version": "ATIF-v1.7",
        "session_id": name,
        "agent": {"name": "scripted", "version": "simulated", "model_name": model},
        "notes": NOTICE,
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        "final_metrics": {"total_cost_usd": cost},
    }
    data = json.dumps(document, indent=1).encode()
    return StoredFile("simulated-transcript.json", blobs.put(data), len(data))


LIVE = "live"
# With this seed the grader first meets a fault that a correction repairs.
SEED = 46
PEOPLE = (Role.LEAD, Role.GRADER, Role.EXPORTER)


@dataclass(frozen=True)
class DemoRun:
    model: str
    effort: str
    look: str
    cost: float
    faults: tuple[str, ...] = ()
    cannot_fix: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.model}-{self.effort}-{list(variants.LOOKS).index(self.look) + 1}".lower()


RUNS = [
    DemoRun("Kestrel", "Low", "hindsight", 1.42, ("drag-broken",)),
    DemoRun("Kestrel", "Low", "tidepool", 1.18, ("crashes-at-start", "export-broken")),
    DemoRun("Kestrel", "High", "fireside", 2.31),
    DemoRun("Kestrel", "High", "afterglow", 2.66, ("comments-not-live",)),
    DemoRun("Osprey", "Low", "huddle", 2.05, ("build-fails",)),
    DemoRun("Osprey", "Low", "debrief", 1.87, ("data-lost",), cannot_fix=("data-lost",)),
    DemoRun("Osprey", "High", "lookback", 3.74),
    DemoRun("Osprey", "High", "lantern", 3.29),
]


@transaction.atomic
def seed() -> list[Person]:
    """Creates whatever is missing, and returns one person per role."""
    live = Study.objects.filter(slug=LIVE).first() or _create_live_study()
    simulated = Study.objects.filter(slug="simulated").first() or create_simulated_study()
    many = Study.objects.filter(slug=many_tasks.SLUG).first()
    for study in (simulated, many or many_tasks.create_study_of_many_tasks()):
        for role in (Role.LEAD, Role.EXPORTER):
            add_role(study, role.value, role, actor=None)
    people = {role: add_role(live, role.value, role, actor=None) for role in PEOPLE}
    # So that the probe begins with the run that a newcomer opens first.
    ahead.prepare_soon(live.pk, people[Role.GRADER].pk, can_wait=False)
    return list(people.values())


def _create_live_study() -> Study:
    study = create_study(
        LIVE,
        "Live demo",
        actor=None,
        description=(
            "Eight real apps to launch and grade, with a probe that tries them first. Their faults "
            "are planted, the agent is a script, and the models and costs are simulated."
        ),
        simulated=True,
        route=Route.AUTOMATIC,
        seed=SEED,
        withheld_percent=0,  # Eight runs could not measure a probe. The simulated study does that.
    )
    task = add_task(study, rubric.built_in("retro-board"))
    add_built_in(task)
    levels = LevelBook(study)
    for each in RUNS:
        run = study.runs.create(
            task=task,
            name=each.name,
            agent="scripted",
            agent_settings={"model": each.model, "cannot_fix": each.cannot_fix},
            notes=f"Planted faults: {', '.join(each.faults) or 'none'}.",
        )
        RunLevel.objects.bulk_create(levels.rows(run, {"model": each.model, "effort": each.effort}))
        files = variants.files(each.look, each.faults)
        keep_with_run(run, [simulated_transcript(each.name, each.model, each.cost, files)])
        artifact = store.save_contents(files)
        smoke_test(run.revisions.create(artifact=artifact))
    return study
