import pytest
from django.utils import timezone

from benchmark.artifacts import store
from benchmark.inputs import BadInput
from benchmark.jobs.models import Job
from benchmark.sandbox.diagnose import logs
from benchmark.studies import scales
from benchmark.studies.models import Level, Study, Task, Usage
from grading.accounts.models import Membership, Person
from grading.blinding.masking import masker_for
from grading.exchange.bundles.actions import import_bundle
from grading.scoring import costs, history
from grading.scoring.assignment import seals
from grading.scoring.assignment.pool import Pool
from grading.scoring.models import Calibration, Correction, Evidence, Repeat, Screenshot
from tests.support.factories import make_person, make_run, make_study, make_submitted, make_task

FILES = {"index.html": "Hello"}


def settings_of(study):
    related = ("tasks", "checks", "prices", "released_documents")
    return [
        Study.objects.values().get(pk=study.pk),
        *(list(getattr(study, name).values()) for name in related),
        list(study.tasks.values("criteria", "rating_scales")),
        list(study.accommodations.filter(run=None).values()),
        list(Membership.objects.values()),
        Calibration.objects.filter(run__study=study).count(),
        Repeat.objects.filter(of__study=study).count(),
    ]


def test_runs_come_with_all_that_is_theirs_and_nothing_else(
    whole, bundle_of, exported, everything, settings, tmp_path
):
    path, main = bundle_of(whole), make_study("main", seed=99)
    make_submitted(make_run(main, "own", {"Effort": "HIGH", "tool": "None"}, batch="May"))
    tables = ("marks", "corrections", "ratings", "gradings", "launches")
    expected = {name: exported(whole, name) for name in ("runs", *tables)}
    kept, jobs, before = settings_of(main), Job.objects.count(), everything()
    settings.HOME = tmp_path  # Where none of its files is.

    preview = import_bundle(path, "main", batch=" June ", dry_run=True)
    assert everything() == before
    summary = import_bundle(path, "main", batch=" June ")
    assert summary == preview
    assert (summary.added["run"], summary.added["mark"], summary.added["factor"]) == (6, 168, 1)
    assert "task" not in summary.added
    assert summary.levels == {"model": ["Zephyr"], "Effort": ["HIGH", "low"]}
    said = " ".join(summary.warnings)
    for words in ("own runs have no level of: model", "no level of: tool", "(No lock file)"):
        assert words in said
    assert "will run" not in said

    june = {"where": {"batch": ["June"]}}
    expected["gradings"][4] |= {"guessed_factor": "Effort", "guess": "HIGH"}
    for name in tables:
        assert exported(main, name, **june) == expected[name], name
    for row in expected["runs"]:
        row |= {"batch": "June", "tool": "", "Effort": row.pop("effort").replace("High", "HIGH")}
    assert exported(main, "runs", **june) == expected["runs"]
    assert (settings_of(main), Job.objects.count()) == (kept, jobs)
    run = main.runs.get(name="B-5")
    delivered = run.revisions.get(number=0)
    assert store.read(store.entries(delivered.artifact)[0]) == b"#!/bin/sh\n"
    assert logs.read_all(delivered.smoke_tests.get()) == ["Step 1", "Error: no server.js"]
    correction = Correction.objects.get(grading__study=main)
    assert correction.transcripts.get().owner == correction.grading.owner_key
    assert Screenshot.objects.filter(mark__grading__run=run).count() == 1
    evidence = Evidence.objects.filter(grading__run=run, criterion__task=run.task)
    assert [each.kind for each in evidence] == ["step", "picture"]
    assert main.accommodations.get().run == run
    assert not main.plans.exists()  # It made none of these runs.
    assert list(main.history.values_list("action", "subject")) == [
        ("wrote a note", "2"),
        ("added a bundle as a batch", "June"),
    ]

    before = everything()
    for name in ("June", "July"):
        assert import_bundle(path, "main", batch=name).added == {}
    assert everything() == before


def test_every_way_in_which_rubrics_differ_is_named(db, bundle_of, everything):
    main, other = (make_study(slug, scale="pass-partial-fail") for slug in ("main", "other"))
    task = other.tasks.get()
    task.outcomes = task.scale.with_points({"partial": 0.25}).stored()
    task.save()
    task.criteria.filter(key="1").update(title="Logs in", weight=2, depends_on=["2"])
    task.criteria.filter(key="2").update(retired_at=timezone.now(), layer="persistence")
    task.criteria.filter(key="3").update(key="4")
    task.rating_scales.create(key="look", title="Look", position=0)
    make_run(other, "a")
    make_run(other, "b", task=make_task(other, "shop"))
    make_task(other, "with-no-runs")
    path, before = bundle_of(other), everything()
    with pytest.raises(BadInput) as refusal:
        import_bundle(path, main.slug, batch="June", label="it.zip")
    assert "its rubrics differ from those of 'main'" in refusal.value.problems[0]
    assert [each.removeprefix("it.zip, task ") for each in refusal.value.problems[1:]] == [
        "'app': the scale is pass 1, partial 0.25, fail 0 in the bundle, and pass 1, partial 0.5, "
        "fail 0 in the study.",
        "'app', criterion '1': its title is 'Logs in' in the bundle, and 'Check 1' in the study.",
        "'app', criterion '1': its weight is 2 in the bundle, and 1 in the study.",
        "'app', criterion '1': its depends_on is '2' in the bundle, and empty in the study.",
        "'app', criterion '2': its layer is 'persistence' in the bundle, and 'interface' in the "
        "study.",
        "'app', criterion '2': it is retired only in the bundle.",
        "'app', criterion '4': only the bundle has it ('Check 3').",
        "'app', criterion '3': only the study has it ('Check 3').",
        "'app', rating 'look': only the bundle has it ('Look').",
        "'shop': the study has no such task, only app.",
    ]
    assert everything() == before


def test_rubrics_agree_whatever_their_key_order_and_help_texts(db, bundle_of, exported):
    main, other = make_study("main", scale="pass-fail"), make_study("other", scale="pass-fail")
    other.tasks.update(key="my-file")
    task = other.tasks.get()
    task.criteria.filter(key="1").update(title="check  1", position=9, steps=["Open it"])
    task.criteria.create(key="old", title="Dropped", position=5, retired_at=timezone.now())
    make_submitted(make_run(other, "a"), {"1": "fail", "old": "fail"})
    other.tasks.update(specification="Build something else")
    with pytest.raises(BadInput, match="'my-file': the study has no such task"):
        import_bundle(bundle_of(other), "main", batch="June")
    other.tasks.update(specification="")

    said = import_bundle(bundle_of(other), "main", batch="June").warnings
    assert said == [
        "The bundle differs in: task 'app' (key); task 'app', criterion '1' (steps). The study "
        "keeps its own."
    ]
    marks = {row["criterion"]: row["outcome"] for row in exported(main, "marks")}
    assert marks == {"1": "fail", "2": "pass", "3": "pass", "old": "fail"}
    assert main.tasks.get().criteria.active().count() == 3


def test_clashing_names_lose_no_run_and_a_later_bundle_adds_only_what_is_new(db, bundle_of):
    main, other, long = make_study("main"), make_study("other"), "x" * 200
    for name in ("a", long):
        make_run(main, name)
    for name in ("A", "A (June)", long):
        make_submitted(make_run(other, name, notes=name))
    summary = import_bundle(bundle_of(other), "main", batch="June")
    assert "added: A (June-2), xxx" in " ".join(summary.warnings)
    assert dict(main.runs.filter(batch="June").values_list("notes", "name")) == {
        "A": "A (June-2)",
        "A (June)": "A (June)",
        long: f"{long[:193]} (June)",
    }

    main.runs.filter(batch="June").update(availability="closed", priority=2)
    make_submitted(other.runs.get(name="A"), grader=make_person("late"))
    make_submitted(make_run(other, "b", priority=7))
    path = bundle_of(other)
    Person.objects.update(username="once-late")
    summary = import_bundle(path, "main", batch="June")
    assert summary.added == {"run": 1, "grading": 1, "mark": 14}
    assert (
        "are: 3. Gradings of them that only the bundle has are not added: 1." in summary.warnings[0]
    )
    assert main.runs.values_list("availability", "priority").get(name="b") == ("closed", 2)
    assert not Person.objects.filter(username="late").exists()


def test_levels_merge_by_name_and_all_their_names_stay_hidden(db, bundle_of):
    main, other = make_study("main"), make_study("other")
    make_run(main, "a", {"model": "Zephyr 2"}, files=FILES)
    main.factors.update(aliases=["llm"])
    Level.objects.update(aliases=["Sirocco"])
    for name, level in {"b": "sirocco", "quokka": "Wombat", "d": "Zephir 2"}.items():
        make_run(other, name, {"LLM": level}, files=FILES)
    Level.objects.filter(name="sirocco").update(aliases=["Monsoon"])
    other.term_choices.create(text="Breeze")
    other.term_choices.create(text="Zephyr 2", exempt=True)
    other.removed_levels.create(name="Typhoon")
    grader = make_person("ann", main, "grader")
    assert (Pool(main, grader).unclaimed, masker_for(main).mask("Wombat")) == (1, "Wombat")

    said = " ".join(import_bundle(bundle_of(other), "main", batch="June").warnings)
    assert "'Zephyr 2' and 'Zephir 2' may be one level of model" in said
    assert dict(main.runs.values_list("name", "levels__level__name")) == {
        "a": "Zephyr 2",
        "b": "Zephyr 2",
        "quokka": "Wombat",
        "d": "Zephir 2",
    }
    for word in ("Wombat", "Monsoon", "Breeze", "Typhoon", "quokka", "Zephyr 2"):
        assert word not in masker_for(main).mask(f"Made by {word} today")
    assert Pool(main, grader).unclaimed == 4


def test_a_seal_comes_only_with_an_open_grading(db, bundle_of):
    main, other = make_study("main"), make_study("other")
    people = {name: make_person(name, main, "lead") for name in ("open", "done", "broke")}
    for name, person in people.items():
        state = "submitted" if name == "done" else "open"
        make_submitted(make_run(other, name, files=FILES), grader=person, state=state)
        seals.put_on(other, person)
    main.seals.create(person=people["broke"], broken_at=timezone.now())
    import_bundle(bundle_of(other), "main", batch="June")
    assert [name for name, person in people.items() if seals.holds(main, person)] == ["open"]
    assert main.seals.count() == 2
    blind = dict(main.gradings.values_list("grader_name", "blind"))
    assert blind == {"open": True, "done": True, "broke": False}


def test_a_plan_comes_as_a_record_and_a_cost_outlives_its_price(whole, bundle_of):
    run = whole.runs.get(name="B-5")
    whole.plans.get().planned_runs.filter(position=1).update(run=run, state="delivered")
    whole.plans.update(state="running")
    run.usages.create(scope="delivery", cost=9.5, cost_source="own-prices", from_transcripts=True)
    main = make_study("main")
    main.plans.create(task=main.tasks.get(), name=whole.plans.get().name, definition={})
    import_bundle(bundle_of(whole), "main", batch="June")
    plan = main.plans.last()
    assert (plan.name, plan.state) == (f"{whole.plans.get().name}-2", "paused")
    assert plan.planned_runs.get().run == main.runs.get(name="B-5")
    costs.recount(main.runs.all())
    assert Usage.objects.get(run__study=main, scope="delivery").cost == 9.5


def test_a_study_that_changes_meanwhile_is_compared_again(transactional_db, bundle_of):
    main, other = make_study("main"), make_study("other")
    make_submitted(make_run(other, "run-1", {"model": "level-2"}))
    path, count = bundle_of(other), iter(range(1, 9))

    def push(stage, done, total):
        if stage == "Saving":
            number = next(count)
            make_run(main, f"run-{number}", {"model": f"level-{number}"})

    def change_the_scale(stage, done, total):
        if stage == "Saving":
            main.tasks.update(outcomes=scales.NAMED["pass-fail"].stored())
            history.record(main, None, "changed a rubric")

    with pytest.raises(BadInput, match="rubrics differ"):
        import_bundle(path, "main", batch="June", progress=change_the_scale)
    assert not main.runs.exists()
    main.tasks.update(outcomes=scales.default_outcomes())
    assert import_bundle(path, "main", batch="June", progress=push).runs == ["run-1 (June)"]
    assert (main.runs.count(), main.factors.get().levels.count()) == (3, 2)


def test_the_command_adds_a_batch_or_labels_a_new_study(study, bundle_of, run_import):
    make_submitted(make_run(study, "a", batch="May"))
    make_run(make_study("main"), "b")
    path = bundle_of(study)
    for slug in ("new", "main"):
        assert "1 run, 1 grading" in run_import([path, "--batch", "June"], study=slug)
        assert Study.objects.get(slug=slug).runs.get(name="a").batch == "June"
        assert "Nothing to add" in run_import([path, "--batch", "June"], study=slug)


def test_tasks_with_no_specification_are_not_taken_for_one_another(db, bundle_of):
    main, other = make_study("main", scale="pass-fail"), make_study("other", scale="pass-fail")
    main.tasks.update(key="chess", title="Chess")
    make_submitted(make_run(other, "a"))
    with pytest.raises(BadInput, match="'app': the study has no such task"):
        import_bundle(bundle_of(other), "main", batch="June")
    Task.objects.update(specification="Build a game of chess.")
    [said] = import_bundle(bundle_of(other), "main", batch="June").warnings
    assert "task 'chess' (key)" in said


def test_simulated_runs_do_not_join_a_real_study(study, bundle_of):
    make_run(simulated := make_study("made-up", simulated=True), "one")
    with pytest.raises(BadInput, match="would pass for real ones"):
        import_bundle(bundle_of(simulated), study.slug, batch="June")
    assert not study.runs.exists()
