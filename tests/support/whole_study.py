"""A study with a row of every kind that a bundle carries, and all that it says about itself."""

import io
import json

from django.core.management import call_command, get_commands
from django.utils import timezone

from benchmark.artifacts import blobs, store
from benchmark.artifacts.removals import Removal, Removed
from benchmark.artifacts.store import Entry, Folder
from benchmark.plans.reading import EXAMPLE
from benchmark.sandbox.accommodations import grant_port, grant_preparation
from benchmark.sandbox.diagnose.logfile import LogFile
from benchmark.studies.models import Level
from benchmark.studies.spend import Spend
from grading.exchange.exports.actions import export
from grading.exchange.exports.catalogue import TABLES
from grading.plans.actions import create_plan
from grading.scoring import history
from grading.scoring.assignment import seals
from grading.scoring.models import Calibration, Repeat
from tests.support.factories import make_person, make_run, make_study, make_submitted
from tests.support.pictures import add_picture
from tests.support.probes import add_findings, make_probe
from tests.support.transcripts import PNG, claude_turn, lines, stored

NOTE = '=SUM(A1)\r\n  "naïve" 🙂\\ \t_x000D_x000D_'


def make_whole_study(slug="retro"):
    study = make_study(slug, seed=7, graders_per_run=2)
    ann, bo = (make_person(f"{slug}-{name}", study, "grader") for name in ("ann", "bo"))
    judge = make_person(f"{slug}-judge", study, "adjudicator")
    for number in range(6):
        levels = {"model": "Zephyr", "effort": ["High", "low"][number % 2]}
        spend = Spend(1.1 * (number + 1), 4321 + number, cost_source="imported")
        run = make_run(study, f"{'aB'[number % 2]}-{number}", levels, spend=spend)
        first = make_submitted(run, {str(number + 1): "broken"} if number % 3 else {}, grader=ann)
        second = make_submitted(run, {"6": "broken", "2": "after-one-correction"}, grader=bo)
    _add_files_and_corrections(first)
    _add_decision(first, second, judge)
    _add_plan(study)

    effort = study.factors.get(name="effort")
    study.guess_factor = effort
    study.save()
    study.factors.update(aliases=["former"], kept_apart=[["High", "low"]])
    Level.objects.filter(factor=effort, name="High").update(aliases=["hi"])
    study.gradings.filter(pk=first.pk).update(guessed_factor=effort, guess=effort.levels.first())
    study.checks.create(key="restart", name="Restart test", layers=["persistence"])
    study.removed_levels.create(name="Mistral", of_a_model=True)
    study.term_choices.create(text="Breeze")
    study.released_documents.create(digest="0" * 64)
    study.prices.create(model="zephyr", input=1, output=2.5)
    Calibration.objects.create(run=run, known=first)
    Repeat.objects.create(of=first, due_at=timezone.now())
    seals.put_on(study, ann)
    history.record(first, ann, "wrote a note", "2", after={"note": NOTE, "a": [1.5, None]})
    preview = run.gradings.create(study=study, grader=judge, grader_name="lead", kind="preview")
    history.record(preview, judge, "previewed")
    return study


def _add_files_and_corrections(grading):
    run, now = grading.run, timezone.now()
    script = Entry("bin/start", blobs.put(b"#!/bin/sh\n"), 10, executable=True)
    key = Entry("key.pem", blobs.put(b"key"), 3, mode=0o600)
    notes = Entry(".claude/notes.md", blobs.put(b"Notes"), 5)
    left_out = [Removal(notes.path, "agent", [notes]), Removal(".venv", "environment")]
    delivered = run.revisions.create(
        artifact=store.save([script, key, Entry("go", link="bin/start")], [Folder("data", 0o777)]),
        removed=Removed("", left_out).save(),
    )
    grant_port(run, 3001, reason="Its README says so", by="lead")
    grant_preparation(run.study, "node:24-slim", "npm install", reason="No lock file", by="lead")
    fixed = run.revisions.create(
        artifact=store.save_contents({"README.md": b"Fixed"}),
        number=1,
        owner=grading.owner_key,
        parent=delivered,
    )
    run.transcripts.create(**vars(stored(lines(*claude_turn(1)))))
    correction = grading.corrections.create(
        number=1,
        message=NOTE,
        state="answered",
        route="relay",
        asked_of=delivered,
        result=fixed,
        sent_at=now,
        usage=run.usages.create(scope="correction", cost=0.625),
    )
    correction.criteria.set(run.task.criteria.filter(key__in=["2", "6"]))
    correction.transcripts.create(
        run=run, owner=grading.owner_key, name="fix.txt", blob=blobs.put(b"Done"), size=4
    )
    mark = grading.marks.get(criterion__key="6")
    mark.note, mark.revision, mark.failed_rounds = NOTE, fixed, [0, 1]
    mark.blocked_by = run.task.criteria.get(key="2")
    mark.save()
    mark.screenshots.create(blob=blobs.put(PNG), content_type="image/png")
    seen = {"criterion": mark.criterion, "pane": 1}
    mark.grading.evidence.create(kind="step", text="Clicked 'Add card'", **seen)
    mark.grading.evidence.create(
        kind="picture", text="At the mark", blob=blobs.put(PNG), content_type="image/png", **seen
    )
    mark.grading.run.sent.create(model="claude-opus-4-7", effort="high", tools=["Bash"], calls=3)
    level = mark.grading.run.levels.first().level
    mark.grading.run.contradictions.create(
        level=level, ran="another", source="traffic", kept_because="A gateway's name for it"
    )
    grading.ratings.create(scale=run.task.rating_scales.first(), value=4)
    environment = {"engine": "Docker 28", "limits": {"memory": 1, "cpus": 2}}
    test = delivered.smoke_tests.create(
        mode="container", status="build-failed", diagnosis="No server.js", environment=environment
    )
    LogFile(test.key).write(["Step 1", "Error: no server.js"])
    add_picture(fixed, lacks=["fonts.example.org"])
    probe = make_probe(run.task)
    add_findings(probe, delivered, {"3": "works", "6": "works", "7": "fails"}, evidence=True)
    probe.misses.get_or_create(criterion=mark.criterion, grading=grading)
    probe.outdated_for.add(mark.criterion)
    fixed.launches.create(owner=grading.owner_key, mode="dev", status="stopped", released_at=now)


def _add_decision(first, second, judge):
    run = first.run
    marks = [each.marks.get(criterion__key="2") for each in (first, second)]
    run.adjudications.create(adjudicator=judge, opened_at=timezone.now())
    run.decisions.create(
        criterion=marks[1].criterion,
        mark=marks[1],
        outcome=marks[1].outcome,
        among=[(each.pk, each.outcome) for each in marks],
        adjudicator=judge,
        blind=True,
    )


def _add_plan(study):
    plan, _ = create_plan(study, EXAMPLE.read_bytes(), "plan.toml", actor=None)
    plan.planned_runs.filter(position__gt=2).delete()
    now = timezone.now()
    plan.planned_runs.first().attempts.create(cost=0.5, started_at=now, ended_at=now)


def results_of(study):
    """What the commands print and the tables hold, with the slug taken out."""
    commands = [["report", "--by", "effort"], ["agreement"]]
    commands += [["compare", "effort", "High", "low"]] * ("compare" in get_commands())
    found = {}
    for name, *arguments in commands:
        printed = io.StringIO()
        call_command(name, study.slug, *arguments, "--format", "json", stdout=printed)
        found[name] = json.loads(printed.getvalue()) | {"study": None}
    for name in TABLES:
        for blinded in (False, True):
            rows = b"".join(export(study, name, "jsonl", blinded=blinded)).decode().splitlines()
            found[name, blinded] = [row for row in rows if "imported a bundle" not in row]
    return found
