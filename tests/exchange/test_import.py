import io
from unittest.mock import patch

import pytest
from django.core.management import CommandError

from benchmark.artifacts import archives, store
from benchmark.artifacts.locations import Packed
from benchmark.artifacts.models import Revision
from benchmark.sandbox.models import SmokeTest
from benchmark.studies.models import Factor, Level, Run, Study, Usage
from grading.exchange import database
from grading.exchange.bundles.detect import HEAD
from grading.exchange.imports import actions
from grading.exchange.imports.reading import Sources
from grading.reports.data.results import run_results
from grading.scoring.models import Grading, HistoryEntry, Mark
from tests.support import factories
from tests.support.files import tar_of, zip_of

APP = {"Dockerfile": "FROM scratch", "index.html": "Hello"}
SESSION = '{"parentUuid": null, "sessionId": "s"}'
TODO = '[[criteria]]\nkey = "start"\ntitle = "It starts"\n'
RUNS = {"runs.csv": "run,effort,cost\na,High,3\nb,Low,"}
FROM_TABLE = "runs.csv --rubric retro-board"


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def results():
    return {result.name: result for result in run_results(Study.objects.get())}


def problems_of(run_import, *arguments, **options):
    with pytest.raises(CommandError) as refusal:
        run_import(*arguments, **options)
    return str(refusal.value).splitlines()[1:]


@pytest.mark.parametrize("path", ["runs", "runs.zip"])
def test_a_folder_or_archive_of_runs_becomes_a_study(run_import, sheet, everything, path):
    fixed = sheet({2: "2 | npm ci || exit"}, rest="Opus forgot a file.")
    runs = {
        **under("runs/a", {**APP, "EVALUATION_RUBRIC.md": fixed, "log.jsonl": SESSION}),
        "runs/b.tar.gz": tar_of(under("b", {**APP, "EVALUATION_RUBRIC.md": sheet()}), "gz"),
        "runs/c/EVALUATION_RUBRIC.md": sheet({1: "2 |"}, model="Sonnet"),
        "runs/template/EVALUATION_RUBRIC.md": sheet(dict.fromkeys(range(1, 15), "|"), model=""),
        "runs/scripts/plot.py": "",
    }
    said = run_import(path, {**runs, "runs.zip": zip_of(runs)})

    assert "3 runs, 2 artifacts, 1 transcript, 3 gradings, 42 marks" in said
    assert "names them: scripts" in said
    assert list(Run.objects.values_list("name", "final", "notes")) == [
        ("a", True, "Opus forgot a file."),
        ("b", False, ""),
        ("c", False, ""),
    ]
    assert results()["c"].levels == {"model": "Sonnet", "tool": "None"}
    assert Mark.objects.exclude(note="").get().note == "npm ci || exit"
    assert set(Grading.objects.values_list("state", "imported", "place")) == {
        ("submitted", True, None)
    }
    for revision in Revision.objects.all():
        assert [entry.path for entry in store.entries(revision.artifact)] == list(APP)
        assert SmokeTest.objects.filter(revision=revision).exists()
    assert [each.action for each in HistoryEntry.objects.all()] == ["added a probe", "imported"]

    before = everything()
    assert "Nothing to add" in run_import(path)
    assert everything() == before


def test_an_archive_of_one_run_is_not_taken_for_a_wrapping_folder(run_import):
    app = {"index.html": "", "client/main.js": "", "server/main.js": ""}
    run_import("one.zip --rubric retro-board", {"one.zip": zip_of(under("a", app))})
    assert list(results()) == ["a"]


def test_usage_blocks_give_the_first_delivery_and_the_total(run_import, sheet):
    one, two = "Total cost: $2.00\n", "Total cost: $2.00\nTotal cost: $3.50\n"
    sheets = {
        "both": sheet({1: "2 |"}, rest=two),
        "lone": sheet(rest=one),
        "lone-fixed": sheet({1: "2 |"}, rest=one),
        "none": sheet(),
    }
    run_import("runs", {f"runs/{name}/EVALUATION_RUBRIC.md": sheets[name] for name in sheets})
    costs = [(each.delivery_spend.cost, each.spend.cost) for each in results().values()]
    assert costs == [(2, 3.5), (2, 2), (None, 2), (None, None)]


def test_a_table_of_factors_replaces_the_sheets_factors(run_import, sheet):
    files = {"runs/a/EVALUATION_RUBRIC.md": sheet(), **under("runs/b", APP), **under("runs/x", APP)}
    files["factors.csv"] = "Run, Prompt ,Cost ($)\na,None,$1.50\nb,,\ngone,Full,"
    said = run_import("runs --factors factors.csv", files)
    assert {name: each.levels for name, each in results().items()} == {
        "a": {"prompt": "None"},
        "b": {},
    }
    assert Usage.objects.values_list("scope", "cost").get() == ("total", 1.5)
    assert "not among the runs: gone" in said


def test_a_runs_tables_paths_start_from_its_own_folder(run_import):
    files = {**under("data/apps/a", {**APP, "chat.txt": "Hi"}), "data/b.zip": zip_of(APP)}
    files["data/t.tsv"] = "run\tartifact\ttranscript\na\tapps\\a\tapps/a/chat.txt\nb\tb.zip\t"
    run_import("data/t.tsv --rubric retro-board", files)
    first, second = Revision.objects.order_by("run__name")
    assert first.artifact == second.artifact
    assert first.run.transcripts.get().name == "chat.txt"


def test_all_problems_are_reported_together_and_nothing_is_written(run_import, sheet, everything):
    before = everything()
    files = {
        "runs/a/EVALUATION_RUBRIC.md": sheet({1: "4 |", 15: "3 |"}),
        "runs/b/EVALUATION_RUBRIC.md": sheet(rest="**Total Score:** 41/42"),
        "runs/c.zip": b"PK\x03\x04",
        "factors.csv": "run,cost\na,lots\nb,1\nb,2",
        "grades.csv": "run,criterion,grader,outcome\nz,1,g,3\na,1,g,good\na,2,g,3\na,2,g,1",
        "ratings.csv": "run,Polish\na,6",
    }
    tables = "--factors factors.csv --grades grades.csv --ratings ratings.csv"
    found = problems_of(run_import, f"runs {tables}", files)
    expected = [
        "factors.csv, row 2, column 'cost': 'lots' is not a number",
        "factors.csv, row 4: the run 'b' is also in factors.csv, row 3",
        "c.zip: this cannot be read",
        "line 7: '4' is not an outcome",
        "line 21: '15' is not a criterion",
        "the total score is 41, but the marks add up to 42",
        "grades.csv, row 2: there is no run 'z'",
        "grades.csv, row 3, column 'outcome': 'good' is not an outcome",
        "grades.csv, row 5: the mark of 'g' for criterion 2 of 'a' differs",
        "ratings.csv, row 2, column 'Polish': '6' is not a rating",
    ]
    for part, problem in zip(expected, found, strict=True):
        assert part in problem
    assert everything() == before


def test_a_dry_run_says_what_would_be_added_and_adds_nothing(run_import):
    assert "Would add to retro: 1 task, 2 runs." in run_import(f"{FROM_TABLE} --dry-run", RUNS)
    assert not Study.objects.exists()


def test_near_misses_are_pointed_out_and_former_names_are_honoured(run_import):
    files = {"t.csv": "run,agent\na,Claude Code\nb,claude  CODE\nc,Claude Coe\nd,"}
    said = run_import("t.csv --rubric retro-board --dry-run", files)
    assert "'Claude Code' and 'Claude Coe' may be one level of agent" in said
    assert "agent: Claude Code (2), Claude Coe (1), unknown (1)" in said
    run_import("t.csv --rubric retro-board")
    right, mistyped = Level.objects.all()
    assert "may be one" not in run_import("more.csv", {"more.csv": "run,agent\ne,Claude Coe"})

    mistyped.uses.update(level=right)
    mistyped.delete()
    Level.objects.update(aliases=["Claude Coe"])
    Factor.objects.update(name="program", aliases=["agent"])
    assert "Nothing to add" in run_import("t.csv")
    run_import("more.csv", {"more.csv": "run,agent\nf,CLAUDE COE"})
    assert results()["f"].levels == {"program": "Claude Code"}
    [problem] = problems_of(run_import, "more.csv", {"more.csv": "run,agent,program\ng,x,y"})
    assert "both the study's factor 'program'" in problem


def test_sheets_marks_can_be_left_out_and_added_later(run_import, sheet):
    files = under("runs/a", {**APP, "EVALUATION_RUBRIC.md": sheet({1: "2 |"})})
    files["runs/ratings.csv"], files["runs/a/log.jsonl"] = "run,Polish", f"{SESSION}\n{{cut"
    assert "damaged lines are skipped: 1" in run_import("runs --dry-run", files)
    said = run_import("runs --no-sheet-marks")
    assert "factors, grades, ratings or findings: ratings.csv" in said
    assert "a, log.jsonl: damaged lines are skipped: 1" in said
    assert (Run.objects.get().final, Grading.objects.count()) == (True, 0)
    assert "1 grading, 14 marks" in run_import("runs")


@pytest.mark.parametrize("interruptions", [1, actions.UNLOCKED_TRIES])
def test_what_others_write_during_an_import_is_taken_into_account(study, interruptions):
    names = ["a", "x", "y"][:interruptions]

    def interrupt(stage, done, total):
        if stage == "Saving" and names:
            factories.make_run(study, names.pop(), {"effort": "HIGH"})

    with archives.scratch() as scratch:
        table = Packed("runs.csv", scratch.keep(io.BytesIO(RUNS["runs.csv"].encode())))
        summary = actions.import_study(
            "retro", Sources(table), scratch, actor=None, progress=interrupt
        )
    assert summary.added == {"run": 1, "usage record": 1}
    assert (results()["a"].levels, results()["a"].spend.cost) == ({"effort": "HIGH"}, 3)


def test_rows_written_in_many_statements_keep_their_own_values(run_import):
    runs = range(130)
    rows = [(f"r{n}", str(n % 14 + 1), f"g{n % 3}", "broken", f"{n}%s\t\\N") for n in runs]
    files = {"t.csv": "\n".join(["run,cost", *(f"r{n},{n if n % 2 else ''}" for n in runs)])}
    files["g.csv"] = "run,criterion,grader,outcome,note\n" + "\0\n".join(map(",".join, rows))
    with patch.object(database, "MOST_ROWS", 50):
        run_import("t.csv --rubric retro-board --grades g.csv", files)
    columns = ("grading__run__name", "criterion__key", "grading__grader_name", "outcome", "note")
    assert list(Mark.objects.order_by("pk").values_list(*columns)) == rows
    assert dict(Usage.objects.values_list("run__name", "cost")) == {f"r{n}": n for n in runs[1::2]}
    mark = Mark.objects.select_related("grading").last()
    assert (mark.failed_rounds, mark.version, mark.grading.reopened_for) == ([], 0, [])


def test_a_failure_while_writing_leaves_nothing(run_import, monkeypatch):
    monkeypatch.setattr("grading.scoring.history.record", lambda *about, after: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_import("runs --rubric retro-board", under("runs/a", APP))
    assert not Study.objects.exists()


def test_long_and_wide_grades_give_the_same_marks(run_import):
    long = "Run;Criterion;Grader;Outcome\na;1;g;First try\na;2;g;after_1_correction\na;3;g;BROKEN\n"
    wide = "run,grader,1,C2,Home page loads,4,Total\na,g,3,2.0,1,,6\nb,g,,,,,"
    for study, grades in (("long", long + "a;4;g;"), ("wide", wide)):
        run_import(f"{FROM_TABLE} --grades g.csv", {**RUNS, "g.csv": grades}, study=study)
        marks = Grading.objects.get(study__slug=study).marks
        assert dict(marks.values_list("criterion__key", "outcome")) == {
            "1": "first-try",
            "2": "after-one-correction",
            "3": "broken",
        }


def test_later_imports_extend_the_study(run_import):
    run_import(f"{FROM_TABLE} --ratings r.csv", {**RUNS, "r.csv": "run,Overall look\na,4"})
    run_import("--grades g.csv", {"g.csv": "run,grader,1\na,g,3"})
    run_import("--grades g.csv --ratings r.csv", {"g.csv": "run,grader,1,2\na,g,3,1"})
    run_import("more.csv", {"more.csv": "run,effort,tool,cost\nb,low,None,2\nc,,,"})
    run_import("apps", under("apps/a", APP))

    a, b, _ = results().values()
    assert a.outcomes == {"1": "first-try", "2": "broken"}
    assert Grading.objects.values_list("grader_name", "ratings__value").get() == ("g", 4)
    assert (b.levels, b.spend.cost) == ({"effort": "Low", "tool": "None"}, 2)
    assert Revision.objects.get().run_id == a.run_id
    assert HistoryEntry.objects.exclude(action="added a probe").count() == 5


def test_a_missing_mark_can_be_filled_in_and_keeps_its_note(run_import):
    header = "run,criterion,grader,outcome,note\n"
    run_import(f"{FROM_TABLE} --grades g.csv", {**RUNS, "g.csv": header + "a,1,g,,Look again"})
    run_import("--grades g.csv", {"g.csv": header + "a,1,g,broken,"})
    assert Mark.objects.values_list("outcome", "note").get() == ("broken", "Look again")


def test_an_artifact_that_joins_a_sheet_with_a_correction_is_final(run_import, sheet):
    sheets = {"a": sheet({1: "2 |"}), "b": sheet()}
    run_import("runs", {f"runs/{name}/EVALUATION_RUBRIC.md": sheets[name] for name in sheets})
    run_import("apps", under("apps/a", APP) | under("apps/b", APP))
    assert list(Run.objects.values_list("final", flat=True)) == [True, False]


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ("new", "run,effort\na,Low\nc,Low", "the effort of 'a' is 'Low', but the study has 'High'"),
        ("new", "run,cost\na,4", "the total cost of 'a' is 4.0, but the study has 3.0"),
        ("new", "run,artifact\na,other", "differs from the study's, in index.html"),
        ("--grades new", "run,grader,1\na,G,1", "is broken, but the study has first-try"),
        ("--ratings new", "run,polish\na,1", "is 1, but the study has 5"),
        ("--rubric new", f'key = "retro-board"\n{TODO}', "Give it another key"),
    ],
)
def test_a_conflict_with_the_study_is_refused(run_import, everything, arguments, text, message):
    files = {**RUNS, **under("apps/a", APP), "g.csv": "run,grader,1\na,g,3", "r": "run,polish\na,5"}
    run_import("apps --rubric retro-board --factors runs.csv --grades g.csv --ratings r", files)
    before = everything()
    files = {"new": text, **under("other", {**APP, "index.html": "Changed"})}
    [problem] = problems_of(run_import, arguments, files)
    assert message in problem
    assert everything() == before


def test_a_table_adds_nothing_to_a_grading_made_here(run_import, study):
    grader = factories.make_person("grader-a", study, "grader")
    factories.make_submitted(factories.make_run(study, "a"), grader=grader)
    files = {"g.csv": "run,grader,1\na,grader-a,3", "r.csv": "run,grader,polish\na,grader-a,3"}
    assert "Nothing to add" in run_import("--grades g.csv", files)
    assert "the study has none" in problems_of(run_import, "--ratings r.csv")[0]


def test_tasks_that_a_table_names_share_the_rubric_of_a_new_study(run_import):
    command, files = (
        "t.csv --rubric todo.toml",
        {"t.csv": "run,task\na,Web\nb,CLI", "todo.toml": TODO},
    )
    assert "2 tasks, 2 runs" in run_import(command, files)
    assert "Nothing to add" in run_import(command)
    [problem] = problems_of(run_import, command, {"t.csv": "run,task\nc,Wbe"})
    assert "there is no task 'Wbe'. Use todo, web, cli" in problem


def test_a_graders_marks_in_a_sheet_and_in_an_export_are_one_grading(run_import, sheet):
    files = {"runs/a/EVALUATION_RUBRIC.md": sheet()}
    files["g.csv"] = "run,criterion,grader,outcome,grading\na,1,sheet,3,7\na,1,sheet,1,8"
    assert "2 gradings, 15 marks" in run_import("runs --grades g.csv", files)
    assert "Nothing to add" in run_import("runs --grades g.csv")


def test_a_study_file_names_tasks_recipes_and_runs(run_import):
    study = """
        name = "Two tasks"
        runs = "more.csv"
        [[tasks]]
        rubric = "retro-board"
        runs = "boards"
        [[tasks]]
        rubric = "todo.toml"
        recipe = { start = "npm start", ports = [3000] }
    """
    files = {"study.toml": study, "todo.toml": TODO, "more.csv": "run,task\nb,todo"}
    run_import("s.zip", {"s.zip": zip_of(under("s", files | under("boards/a", APP)))})
    assert Study.objects.get().name == "Two tasks"
    assert list(Run.objects.values_list("name", "task__key", "task__recipe")) == [
        ("a", "retro-board", {}),
        ("b", "todo", {"node": {"start": "npm start", "ports": [3000]}}),
    ]
    assert "Nothing to add" in run_import("s.zip")
    assert "several tasks" in problems_of(run_import, "c.csv", {"c.csv": "run\nc"})[0]
    assert "1 run." in run_import("c.csv --rubric todo")


@pytest.mark.parametrize(
    ("path", "files", "message"),
    [
        ("runs.csv", RUNS, "Pass --rubric"),
        ("gone", {}, "gone: this cannot be read"),
        ("empty", {"empty/notes.txt": ""}, "no run was found"),
        ("b.zip", {"b.zip": tar_of({"SHA256SUMS": "", HEAD: "{}"})}, "packed again"),
        ("s.toml", {"s.toml": "[[tasks]]\nrubric='retro-board'\nrecipe.ports=80"}, "task 1: The"),
        ("s.toml", {"s.toml": "title = 'x'"}, "'title' is not a field"),
    ],
)
def test_what_cannot_be_imported_gets_one_clear_problem(run_import, path, files, message):
    [problem] = problems_of(run_import, path, files)
    assert message in problem


def test_an_unknown_rubric_is_refused_with_the_names_of_those_built_in(run_import):
    assert "one of: retro-board" in problems_of(run_import, "runs.csv --rubric retro", RUNS)[0]
