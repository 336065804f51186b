"""What one version writes, every later one opens. samples/ has a bundle of each format version."""

import csv
import io
import shutil
import zipfile
from pathlib import Path

import pytest

from benchmark.studies.models import Study
from grading.exchange.bundles.actions import import_bundle
from grading.exchange.bundles.parts import PARTS, VERSION
from tests.support.whole_study import make_whole_study

SAMPLES = Path(__file__).parent / "samples"
MANUAL = Path(__file__).parents[3] / "docs" / "bundle-format.md"


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_bundle_of_each_version_gives_the_tables_that_it_holds(version, db, bundle_of, exported):
    """After a change to the format, raise VERSION. Never replace a released sample."""
    sample = SAMPLES / f"version-{version}.zip"
    if version == VERSION and not sample.exists():
        shutil.copy(bundle_of(make_whole_study()), sample)
        pytest.fail(f"{sample} was missing, and has been written. Commit it.")
    import_bundle(sample, "old")
    with zipfile.ZipFile(sample) as archive:
        for table in ("runs", "marks", "corrections", "ratings", "gradings", "history", "launches"):
            text = archive.read(f"tables/{table}.csv").decode()
            then = list(csv.DictReader(io.StringIO(text, newline="")))
            now = exported(Study.objects.get(), table)
            now = [row for row in now if row.get("action") != "imported a bundle"]
            assert [{name: row[name] for name in then[0]} for row in now] == then


def spelled(field):
    return f"`{field.name}`{'?' * field.null} {'list of ' * field.many}{field.value.name}"


def test_the_manual_gives_every_field_and_its_type():
    """Types follow the models, so this is what notices a model that has moved the format."""
    rows = {
        line.split("`")[1]: line for line in MANUAL.read_text().splitlines() if line[:3] == "| `"
    }
    missing = [
        (p.name, spelled(f)) for p in PARTS for f in p.fields if spelled(f) not in rows[p.name]
    ]
    assert missing == []
