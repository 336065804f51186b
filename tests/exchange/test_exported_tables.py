"""Telling an exported table from one made by hand, whichever of its columns are left."""

import csv
import io
import itertools
import zipfile
from pathlib import Path

import pytest

from benchmark.studies.models import Run, Study
from benchmark.studies.spend import AMOUNTS, Spend
from grading.exchange import run_fields
from grading.exchange.exports.actions import export
from grading.exchange.exports.catalogue import TABLES
from grading.exchange.exports.columns import AFTER_FACTORS
from grading.exchange.exports.formats import FORMATS
from tests.support.factories import make_run, make_submitted

RESULTS = [column.name for column in AFTER_FACTORS if column.name not in AMOUNTS]
RELEASED = Path(__file__).parents[1] / "promises" / "samples" / "0.1.0" / "bundle.zip"


@pytest.fixture
def graded(study):
    spend = Spend(7.25, 4321, cost_source="imported")
    run = make_run(study, "a", {"model": "Zephyr", "score": "high"}, spend=spend)
    make_run(study, "b", {"model": "Breeze"}, final=True, cost_comparable=False)
    grading = make_submitted(run, {"1": "after-one-correction"})
    grading.ratings.create(scale=run.task.rating_scales.first(), value=4)
    return study


@pytest.fixture
def imported(run_import):
    """Imports a runs table as a new study, and returns its factors and what was said."""
    slugs = (f"copy-{number}" for number in itertools.count())

    def run(content, ending="csv"):
        name, slug = f"runs.{ending}", next(slugs)
        said = run_import(f"{name} --rubric retro-board", {name: content}, study=slug)
        return set(Study.objects.get(slug=slug).factors.values_list("name", flat=True)), said

    return run


def only(study, table, names, format="csv"):
    columns = {column.name: column for column in TABLES[table].columns(study)}
    header, *rows = TABLES[table].rows(study, cell=FORMATS[format].cell)
    kept = ([row[header.index(name)] for name in names] for row in rows)
    return b"".join(FORMATS[format].write([columns[name] for name in names], kept))


@pytest.mark.parametrize("format", FORMATS)
def test_results_are_no_factors_whichever_are_left_in_whatever_order(graded, imported, format):
    subsets = [
        RESULTS[1:],
        [name for name in RESULTS[::-1] if name != "batch"],  # Before the results, it is a factor.
        ["first_try_perfect", "score"],
        ["score", "corrections"],
    ]
    if format == "csv":
        subsets += [[name for name in RESULTS if name != gone] for gone in RESULTS]
        subsets += [[name] for name in RESULTS if name not in ("score", "corrections", "final")]
    for results in subsets:
        names = [*results, "factor:score", "model", "task", "run"]
        factors, said = imported(only(graded, "runs", names, format), format)
        assert factors == {"model", "score"}, results
        unread = [name for name in results if name not in run_fields.BY_NAME]
        if results != ["score", "corrections"]:  # Anyone's table may have these two.
            assert not unread or f"results, and are not read: {', '.join(unread)}." in said


def test_a_blinded_export_has_no_factors(graded, imported):
    assert imported(b"".join(export(graded, "runs", "csv", blinded=True)))[0] == set()


def test_an_export_of_the_first_release_keeps_its_factors(imported):
    with zipfile.ZipFile(RELEASED) as bundle:
        header, *rows = csv.reader(io.StringIO(bundle.read("tables/runs.csv").decode()))
    factors = header[2 : header.index("score")]
    assert factors
    for end in (len(header), -1):
        text = io.StringIO()
        csv.writer(text).writerows(row[:1] + row[2:end] for row in [header, *rows])
        assert imported(text.getvalue())[0] == set(factors)


@pytest.mark.parametrize(
    ("table", "factors", "warning"),
    [
        ("run,score,state\na,high,done", {"score", "state"}, ""),
        ("run,agent,notes\na,Codex,x", {"agent", "notes"}, ""),
        ("run,task,final,corrections\na,retro-board,yes,allowed", {"final", "corrections"}, ""),
        ("run,left_out,cost_source\na,tests,invoice", {"left_out", "cost_source"}, ""),
        ("run,task,score\na,retro-board,41", {"score"}, "'score' is read as a factor"),
        ("run,score,final\na,41,true", {"score", "final"}, "'final' is read as a factor"),
        # Exports, with a column of the user's own, or saved by other programs.
        ("run,max_score,score\na,42,high", {"score"}, "'score' is read as a factor"),
        ("run,max_score,score (judge)\na,42,7", {"score (judge)"}, "not read: max_score."),
        ("Run,Score,Max_Score,left_out\na,41.0,42.0,NA", set(), "score, max_score, left_out."),
        ("run;max_score;final;cost_comparable\na;4,5;FALSCH;WAHR", set(), "final, cost_comp"),
    ],
)
def test_a_factor_may_have_the_name_of_a_result(imported, table, factors, warning):
    found, said = imported(table)
    assert found == factors
    assert warning in said if warning else "Warning" not in said


def test_everyday_names_alone_take_no_run_out_of_the_figures(imported):
    found, said = imported("run,task,final,corrections\na,retro-board,1,2")
    assert found == set()
    assert "not read: final. If one is a factor, write it like 'factor:final'" in said
    assert not Run.objects.get(name="a").final


def test_a_stored_run_keeps_its_flags(graded, run_import):
    table = b"".join(export(graded, "runs", "csv"))
    graded.runs.update(final=False)
    said = run_import("runs.csv", {"runs.csv": table})
    assert "keep the 'final' that they have, though the table differs: b." in said
    assert not graded.runs.filter(final=True).exists()


@pytest.mark.parametrize(
    ("table", "option", "needed", "values"),
    [
        ("marks", "grades", {"run", "criterion"}, ("criterion", "outcome")),
        ("ratings", "ratings", {"run", "rating", "value"}, ("rating", "value")),
    ],
)
def test_marks_and_ratings_come_back_without_any_other_column(
    graded, run_import, exported, table, option, needed, values
):
    def held(study):
        return [[row[name] for name in values] for row in exported(study, table)]

    names = [column.name for column in TABLES[table].columns(graded)][::-1]
    for gone in set(names) - needed:
        files = {"r.csv": "run\na", "t.csv": only(graded, table, [n for n in names if n != gone])}
        said = run_import(f"r.csv --rubric retro-board --{option} t.csv", files, study=gone)
        assert "Warning" not in said
        assert held(Study.objects.get(slug=gone)) == held(graded) != []


def test_a_column_of_marks_or_ratings_that_is_not_read_is_named(graded, run_import):
    rating = graded.tasks.get().rating_scales.first().key
    files = {
        "marks.csv": "run,criterion,outcome,speed,layer,spare\nb,1,3,Slow,environment,",
        "ratings.csv": f"run,rating,value,why\nb,{rating},4,Neat",
    }
    said = run_import("--grades marks.csv --ratings ratings.csv", files)
    assert "marks.csv: these columns are not read: speed." in said
    assert "ratings.csv: these columns are not read: why." in said
