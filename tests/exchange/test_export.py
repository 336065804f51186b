import io
import json
from dataclasses import replace
from datetime import datetime

import openpyxl
import pandas
import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from benchmark.probes.findings import Found
from benchmark.sandbox.accommodations import grant_port
from benchmark.sandbox.actions import smoke_test
from benchmark.studies.models import Study
from benchmark.studies.spend import Spend
from grading.exchange.exports.actions import export
from grading.exchange.exports.catalogue import TABLES
from grading.exchange.exports.formats import FORMATS
from grading.scoring import history
from tests.support import factories
from tests.support.evidence import record
from tests.support.probes import add_findings, make_probe

NOTE = '=HYPERLINK("x")\r\n  said Zephyr in "zephyr-run-1" '


@pytest.fixture
def graded(study):
    levels = {"model": "Zephyr", "cost": "Thrifty"}
    spend = Spend(7.25, 4321, cost_source="imported")
    run = factories.make_run(study, "zephyr-run-1", levels, files={"a": ""}, spend=spend)
    factories.make_run(study, "ungraded")
    factories.make_submitted(run, {"1": "after-one-correction", "5": ""})
    grader = factories.make_person("grader-a", study, "grader")
    outcomes = {"2": "broken", "3": "broken", "4": "not-judged"}
    grading = factories.make_submitted(run, outcomes, grader=grader)
    second = run.task.criteria.get(key="2")
    marks = grading.marks
    marks.filter(criterion=second).update(note=NOTE, worked_in_the_end=True, mode="container")
    marks.filter(criterion__key="3").update(blocked_by=second, reason="-", regression=True)
    grading.ratings.create(scale=run.task.rating_scales.first(), value=4)
    sent = grading.corrections.create(
        number=1,
        message="Zephyr, it does not build",
        state="answered",
        asked_of=run.revisions.get(),
        sent_at=timezone.now(),
        usage=run.usages.create(scope="correction", cost=0.625),
    )
    sent.criteria.add(second)
    record(grading, "2", "step", NOTE)
    record(grading, "2", "picture", "At the mark")
    found = {"1": Found("works", NOTE)}
    add_findings(make_probe(run.task, "Zephyr"), run.revisions.get(), found, seconds=1.5)
    grading.corrections.create(number=2, message="A draft")
    run.gradings.create(study=study, grader_name="still-open")
    history.record(grading, grader, "wrote a note", "2", after={"note": NOTE, "cost": 0.625})
    smoke_test(run.revisions.get())
    grant_port(run, 3001, reason="Zephyr's README says so", by="lead")
    history.record(study, None, "imported", "private.zip", after={"effort": "High"})
    return study


def test_runs_have_their_levels_results_and_costs(graded, exported):
    ungraded, run = exported(graded, "runs")
    assert (run["model"], run["factor:cost"], run["cost"]) == ("Zephyr", "Thrifty", "7.875")
    assert (run["first_try_failures"], run["corrections"], run["output_tokens"]) == ("2", "1", "")
    assert (ungraded["left_out"], ungraded["first_try_failures"]) == ("ungraded", "")


def test_marks_have_a_row_per_submitted_grading_and_criterion(graded, exported):
    rows = {(row["grader"], row["criterion"]): row for row in exported(graded, "marks")}
    assert len(rows) == 28
    facts = ("outcome", "points", "primary", "blocked_by")
    assert [rows["grader-a", "3"][name] for name in facts] == ["broken", "1", "true", "2"]
    assert [rows["sheet", "5"][name] for name in facts] == ["", "", "false", ""]
    assert rows["grader-a", "2"]["note"] == "'" + NOTE


def test_corrections_are_the_messages_that_were_sent(graded, exported):
    [row] = exported(graded, "corrections")
    facts = ("criteria", "from_revision", "to_revision", "cost")
    assert [row[name] for name in facts] == ["2", "0", "", "0.625"]


def test_each_table_has_as_many_rows_as_it_says(graded, exported, monkeypatch):
    monkeypatch.setattr("grading.exchange.exports.scope.BATCH", 1)
    for name, table in TABLES.items():
        assert len(exported(graded, name)) == table.count(graded) > 0


@pytest.mark.parametrize("format", FORMATS)
def test_exported_tables_import_as_the_same_study(graded, exported, run_import, format):
    names = ("runs", "marks", "ratings")
    files = {name: b"".join(export(graded, name, format)) for name in names}
    assert "Nothing to add" in run_import("--grades marks --ratings ratings", files)
    run_import("runs --grades marks --ratings ratings", study="copy")

    def rows(study, name):
        # Ids are new, and the messages are not in these tables.
        others = dict.fromkeys(
            ["grading", "primary_grading", "corrections", "corrections_inferred"]
        )
        return sorted(json.dumps(row | others) for row in exported(study, name))

    for name in names:
        assert rows(Study.objects.get(slug="copy"), name) == rows(graded, name)


def test_a_blinded_export_names_no_configuration_or_cost(graded, exported):
    def everything(blinded):
        return str([exported(graded, name, blinded=blinded) for name in TABLES]).lower()

    plain, blinded = everything(False), everything(True)
    for secret in ("zephyr", "thrifty", "7.875", "0.625", "'4321'", "private.zip", "high", "token"):
        assert secret in plain
        assert secret not in blinded
    assert "it does not build" in blinded
    [correction] = exported(graded, "corrections", blinded=True)
    assert correction["run"] in [row["run"] for row in exported(graded, "runs", blinded=True)]


def test_in_xlsx_a_formula_stays_text_and_a_number_a_number(graded):
    sheet = openpyxl.load_workbook(io.BytesIO(b"".join(export(graded, "marks", "xlsx")))).active
    assert "f" not in {cell.data_type for row in sheet for cell in row}
    assert (sheet["E1"].value, sheet["E2"].value, sheet["B2"].value) == ("points", 2, "1")


def test_the_command_writes_a_file_and_keeps_it_if_a_later_export_fails(graded, tmp_path):
    output = tmp_path / "marks.xlsx"
    call_command("export", "retro", "--table", "marks", "-o", output)
    graded.gradings.first().marks.update(note="x" * 40_000)
    with pytest.raises(CommandError, match="Export CSV"):
        call_command("export", "retro", "--table", "marks", "-o", output)
    assert openpyxl.load_workbook(output).active.max_row == 29
    with pytest.raises(CommandError, match="cannot be written"):
        call_command("export", "retro", "--table", "runs", "-o", tmp_path / "no" / "runs.csv")
    call_command("export", "retro", "--bundle", "-o", tmp_path / "retro.zip")
    logged = graded.history.filter(action="downloaded")
    assert [each.subject for each in logged] == ["marks", "bundle"]


def test_the_command_prints_a_table(graded, capsysbinary):
    call_command("export", "retro", "--table", "ratings", "--format", "jsonl")
    assert graded.history.get(action="downloaded", actor="").subject == "ratings"
    assert json.loads(capsysbinary.readouterr().out)["value"] == 4


def test_pandas_reads_the_same_typed_values_from_every_format(graded):
    readers = {
        "csv": pandas.read_csv,
        "xlsx": pandas.read_excel,
        "jsonl": lambda file: pandas.read_json(file, lines=True, dtype=False),
        "parquet": pandas.read_parquet,
    }
    assert readers.keys() == FORMATS.keys()
    kinds = {"integer": int, "number": int | float, "boolean": bool, "text": str, "time": datetime}
    for name, table in TABLES.items():
        for blinded in (True, False):
            columns = table.columns(graded, blinded)
            _, *rows = table.rows(graded, blinded)
            for row in rows:
                for column, value in zip(columns, row, strict=True):
                    assert value is None or isinstance(value, kinds[column.type]), column.name
        for format, read in readers.items():
            frame = read(io.BytesIO(b"".join(export(graded, name, format))))
            assert frame.shape == (len(rows), len(columns))
            for column, values in zip(columns, zip(*rows, strict=True), strict=True):
                if column.type in ("integer", "number", "boolean"):
                    found = [None if pandas.isna(each) else each for each in frame[column.name]]
                    assert found == list(values), (name, format, column.name)
            if name == "marks" and format in ("jsonl", "parquet"):
                assert NOTE in list(frame["note"])


def test_a_filter_chooses_runs_as_the_report_does(graded, exported, capsysbinary):
    other = factories.make_run(graded, "other", {"model": "Gale, large"}, files={"a": "b"})
    history.record(factories.make_submitted(other), None, "submitted")
    smoke_test(other.revisions.get())
    where = {"MODEL": ["gale, LARGE"]}
    for name, table in TABLES.items():
        rows = exported(graded, name, where=where)
        assert len(rows) == table.count(graded, where)
        assert {row.get("run", "") for row in rows} <= {"other", ""}
    assert len(exported(graded, "marks", where=where)) == 14
    call_command("export", "retro", "--table", "runs", "--where", "model=Gale, large,")
    lines = capsysbinary.readouterr().out.splitlines()
    assert [line.partition(b",")[0] for line in lines] == [b"run", b"other", b"ungraded"]
    with pytest.raises(CommandError, match="no level 'Breeze'"):
        call_command("export", "retro", "--table", "runs", "--where", "model=Breeze")


def test_the_codebook_explains_every_column_and_lists_the_levels(graded, exported):
    book = {(row["table"], row["column"]): row for row in exported(graded, "codebook")}
    assert list(book) == [(name, key) for name in TABLES for key in exported(graded, name)[0]]
    assert all(row["meaning"] for row in book.values())
    assert book["runs", "factor:cost"]["levels"] == '["Thrifty"]'


def test_what_cannot_be_written_is_refused_with_the_cure(graded, tmp_path, monkeypatch):
    monkeypatch.setitem(FORMATS, "xlsx", replace(FORMATS["xlsx"], most_rows=27))
    monkeypatch.setattr("grading.exchange.exports.formats.find_spec", lambda module: None)
    for words, message in [
        (["--table", "marks", "-o", tmp_path / "a.xlsx"], "28 rows, and xlsx holds 27"),
        (["--table", "marks", "-o", tmp_path / "a.parquet"], r"pip install '.\[parquet]'"),
        (["--bundle", "--blinded", "-o", tmp_path / "a.zip"], "Leave out --blinded"),
        (["--bundle"], "Add -o retro.zip"),
    ]:
        with pytest.raises(CommandError, match=message):
            call_command("export", "retro", *words)
    assert list(tmp_path.iterdir()) == []
