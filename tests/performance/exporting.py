"""Times the exports of a large simulated study, and measures the memory that they take."""

import io
import time
import tracemalloc

import pytest
from django.core.management import call_command

from benchmark.studies.models import Study
from grading.exchange.bundles.actions import import_bundle
from grading.exchange.exports.actions import export
from tests.performance.importing import write_tables

pytestmark = [pytest.mark.on_demand, pytest.mark.django_db(transaction=True)]

TARGET_SECONDS = 2


def simulated(folder, runs):
    write_tables(folder, runs, "long")
    slug, grades = f"runs-{runs}", str(folder / "marks.csv")
    options = {"study": slug, "rubric": "retro-board", "grades": grades}
    call_command("import", folder / "runs.csv", **options, stdout=io.StringIO())
    return Study.objects.get(slug=slug)


def timed(name, work, target=""):
    start, processor = time.perf_counter(), time.process_time()
    work()
    seconds, processor = time.perf_counter() - start, time.process_time() - processor
    print(f"{name}: {seconds:.2f} s{target}, {processor:.2f} s of processor time")
    return seconds


def peak_mib(study):
    tracemalloc.start()
    try:
        rows = sum(chunk.count(b"\n") for chunk in export(study, "marks", "csv")) - 1
        assert rows == study.runs.count() * 14
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def test_marks_are_exported_in_time_and_in_flat_memory(tmp_path, capsys):
    small, study = simulated(tmp_path, 2_000), simulated(tmp_path, 10_000)

    def command(*words):
        return lambda: call_command("export", study.slug, *words)

    with capsys.disabled():
        print()
        seconds = {
            format: timed(
                f"140,000 marks as {format}",
                command("--table", "marks", "-o", tmp_path / f"out.{format}"),
                f" (target {TARGET_SECONDS} s)" * (format == "csv"),
            )
            for format in ("csv", "jsonl", "parquet", "xlsx")
        }
        bundle = tmp_path / "bundle.zip"
        timed("Writing its bundle", command("--bundle", "-o", bundle))
        timed("Importing that bundle", lambda: import_bundle(bundle, "copy"))
        low, high = peak_mib(small), peak_mib(study)
        print(
            f"Peak memory for CSV: {low:.1f} MiB for 28,000 marks and {high:.1f} MiB for 140,000 "
            "(target: under 1.5 times as much)"
        )
    assert seconds["csv"] < TARGET_SECONDS
    assert high < 1.5 * low
