import csv
import io

import pytest
from django.core.management import call_command
from django.db import connection

from grading.exchange.exports.actions import export
from tests.support.files import write_folder


@pytest.fixture
def run_import(db, tmp_path, monkeypatch):
    """Writes the files, runs the command among them, and returns all that it said."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("grading.site.command.migrate", lambda: None)

    def run(arguments, files=None, *, study="retro"):
        write_folder(tmp_path, files or {})
        said = io.StringIO()
        words = arguments.split() if isinstance(arguments, str) else map(str, arguments)
        call_command("import", *words, "--study", study, stdout=said, stderr=said)
        return said.getvalue()

    return run


@pytest.fixture
def everything():
    """Every row of the database."""

    def dump():
        with connection.cursor() as cursor:
            tables = connection.introspection.table_names()
            return {
                table: cursor.execute(f'SELECT * FROM "{table}"').fetchall() for table in tables
            }

    return dump


@pytest.fixture
def exported():
    def rows(study, table, **options):
        text = b"".join(export(study, table, "csv", **options)).decode()
        return list(csv.DictReader(io.StringIO(text, newline="")))

    return rows


@pytest.fixture
def sheet():
    def text(ratings=None, *, model="Opus", rest=""):
        marks = dict.fromkeys(range(1, 15), "3 |") | (ratings or {})
        return "\n".join(
            [
                f"# Implementation Rubric\nModel Name: {model}\nUI testing model: None\n",
                "| ID | Criteria | Status | Rating (1-3) | Notes |\n|:--|:--|:--|:--|:--|",
                *(f"| **{key}** | A check | | {mark} |" for key, mark in marks.items()),
                f"\n## Additional Notes\n{rest}",
            ]
        )

    return text
