"""Writes a study as a bundle."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import chain, islice
from typing import IO, Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from benchmark.artifacts import blobs
from benchmark.artifacts.models import Artifact
from benchmark.artifacts.removals import Reason
from benchmark.artifacts.secret_scan import REMOVED, Secrets, in_variable
from benchmark.inputs import BadInput
from benchmark.sandbox import known_secrets
from benchmark.sandbox.diagnose import logs
from benchmark.studies.models import Study
from grading.exchange import checked_zip
from grading.exchange.bundles import artifacts, parts, results
from grading.exchange.bundles.detect import HEAD
from grading.exchange.bundles.values import FILES, Outgoing, Part, Record
from grading.exchange.checked_zip import chunks_of
from grading.exchange.database import snapshot
from grading.exchange.exports.actions import export
from grading.exchange.exports.catalogue import TABLES
from grading.exchange.progress import Progress, silent

README = """This is a First Try bundle: one whole study.

tables/      The results as CSV. codebook.csv explains every column.
study/       Everything in the study, as JSON Lines. Records refer to each other by id.
files/       Artifacts' files, transcripts, pictures and downloads, each named by its SHA-256.
SHA256SUMS   Check them all with: sha256sum -c SHA256SUMS

To open it: firsttry import THIS_FILE.zip --study SLUG
It names every run's configuration, so keep it from anyone who is still to grade.
"""
RESULTS_README = """This is a First Try bundle of results: one study, without its files.

tables/      The results as CSV. codebook.csv explains every column.
study/       All that the report needs, as JSON Lines. Records refer to each other by id.
SHA256SUMS   Check them all with: sha256sum -c SHA256SUMS

To open it: firsttry import THIS_FILE.zip --study SLUG
It names every run's configuration, so keep it from anyone who is still to grade.
"""
MAY_QUOTE_A_KEY = {
    *("runs", "plans", "plan_cells", "smoke_tests", "corrections"),
    *("probes", "probings", "findings"),
}
_encode = json.JSONEncoder(separators=(",", ":")).encode


def write_bundle(
    study: Study,
    file: IO[bytes],
    progress: Progress = silent,
    *,
    complete: bool = False,
    results_only: bool = False,
) -> list[str]:
    """The study as it is at one moment. `progress` must not write to the database.

    Unless it is to be `complete`, secrets are taken out. Returns where they were.
    """
    out, lacking = Outgoing(results_only=results_only), dict[str, None]()
    to_hide = results.names_to_hide(study) if results_only else []  # This may write.
    with blobs.removing_nothing(), checked_zip.writing(file, "bundle") as writer:
        with snapshot():
            study = Study.objects.get(pk=study.pk)
            head = {
                "format": parts.FORMAT,
                "version": parts.VERSION,
                "study": study.slug,
                "results_only": results_only,
                "made_by": f"First Try {version('firsttry-grading')}",
                "made_at": timezone.now().isoformat(timespec="seconds"),
            }
            writer.add(HEAD, [json.dumps(head, indent=2).encode(), b"\n"])
            out.secrets = None if complete else known_secrets.of_study(study, any_key=True)
            writer.add("README.txt", [(RESULTS_README if results_only else README).encode()])
            _number(study, out)
            for done, part in enumerate(parts.PARTS):
                progress("Writing the study", done, len(parts.PARTS))
                records = _records(part, study, out, lacking)
                if results_only and part is parts.ARTIFACTS and out.numbers["artifacts"]:
                    records = iter([{"id": 1, "files": None}])
                elif part.name == "removed_levels":
                    more = results.as_removed_levels(to_hide, len(out.numbers[part.name]))
                    records = chain(records, more)
                writer.add(part.path, _lines(records))
            if lacking:
                writer.add(parts.LACKS, [json.dumps(list(lacking), indent=2).encode(), b"\n"])
            tables = [n for n in TABLES if not (results_only and n in results.TABLES_LEFT_OUT)]
            for done, name in enumerate(tables):
                progress("Writing the tables", done, len(tables))
                writer.add(f"tables/{name}.csv", export(study, name, "csv"))
        files = {digest: stored for stored, digest in out.files.items()}
        for done, (digest, stored) in enumerate(sorted(files.items())):
            progress("Writing the files", done, len(files))
            path = blobs.path_of(stored)
            if digest != stored:
                writer.add(FILES + digest, [out.content_of(stored)])
            elif (
                not path.is_file()
                or writer.add(FILES + digest, chunks_of(path.open("rb"))) != digest
            ):
                raise BadInput(
                    f"The stored file {path.relative_to(settings.HOME)} is missing or damaged, so "
                    "the bundle would not open. Import the same files again, or put it back from a "
                    "backup."
                )
    return list(lacking)


def _rows(part: Part, study: Study, out: Outgoing) -> QuerySet[Any]:
    return results.rows(part, study) if out.results_only else part.rows(study)


def _number(study: Study, out: Outgoing) -> None:
    for part in parts.PARTS:
        keys = _rows(part, study, out).values_list("pk", flat=True)
        out.numbers[part.name] = {pk: number for number, pk in enumerate(keys.iterator(), 1)}
    if out.results_only:  # One record, with no files, stands for them all.
        digests = parts.ARTIFACTS.rows(study).values_list("pk", flat=True)
        out.numbers["artifacts"] = dict.fromkeys(digests, 1)
    gradings = study.gradings.values_list("owner_key", "pk")
    out.owners = {key: out.numbers["gradings"][pk] for key, pk in gradings}


def _records(part: Part, study: Study, out: Outgoing, lacking: dict[str, None]) -> Iterator[Record]:
    rows = _rows(part, study, out)
    single = [field for field in part.fields if not field.many]
    withheld = {
        place: field.column.get_default()
        for place, field in enumerate(single)
        if out.results_only and not results.carries(part, field)
    }
    lists: dict[str, dict[int, list[Any]]] = {}
    for field in part.fields:
        if field.many:
            lists[field.name] = defaultdict(list)
            for pk, other in rows.values_list("pk", field.column.name):
                if number := field.value.write(other, out):
                    lists[field.name][pk].append(number)
    values = rows.values_list("pk", *(e.value.expression or e.column.attname for e in single))
    for number, (pk, *row) in enumerate(values.iterator(), 1):
        record: Record = {"id": number}
        for place, blank in withheld.items():
            row[place] = blank
        for field, value in zip(single, row, strict=True):
            record[field.name] = None if value is None else field.value.write(value, out)
        for name, by_row in lists.items():
            record[name] = sorted(by_row[pk])
        if part is parts.ARTIFACTS:
            record["files"] = artifacts.written(Artifact(pk=pk), out)
        elif part is parts.SMOKE_TESTS:
            raw = out.secrets is None
            record["log"] = [] if out.results_only else logs.read_all(rows.get(pk=pk), raw=raw)
        if out.results_only:
            record = results.adapted(part.name, record)
        if out.secrets is not None:
            record, places = _without_secrets(part, record, out.secrets, out.changed)
            lacking |= dict.fromkeys(places)
        yield record


def _without_secrets(
    part: Part, record: Record, secrets: Secrets, changed: dict[str, int]
) -> tuple[Record, list[str]]:
    """Also names the places that have lost one. The record's files have done so already."""
    if part.name in ("people", "factors", "levels", "removed_levels"):  # They are only names.
        return record, []
    if part.name == "revisions":
        paths = record["removed"]["paths"] if record["removed"] else ()
        return record, [each["path"] for each in paths if each["reason"] == Reason.VERSION_CONTROL]
    if part is parts.ARTIFACTS:
        return record, [
            each["path"] for each in record["files"] or () if each.get("file") in changed
        ]
    if part.name == "transcripts" and record["file"] in changed:
        return record | {"size": changed[record["file"]]}, [record["name"]]
    if part.name in ("evidence", "finding_evidence"):
        hidden = secrets.in_prose.hide_in_data(record)
        return hidden, ["evidence"] * (hidden != record or record["file"] in changed)
    is_variable = part.name == "accommodations" and record["kind"] == "variable"
    if is_variable and in_variable(record["name"], record["value"]):
        return secrets.hide_in_data(record | {"value": REMOVED}), [f"the variable {record['name']}"]
    if part.name in ("marks", "corrections", "decisions", "adjudications", "history", "findings"):
        secrets = secrets.in_prose
    may_quote_a_key = part.name in MAY_QUOTE_A_KEY
    hidden = secrets.hide_in_data(record) if secrets or may_quote_a_key else record
    return hidden, [part.name.replace("_", " ")] * (hidden is not record and REMOVED in str(hidden))


def _lines(records: Iterable[Record]) -> Iterator[bytes]:
    lines = map(_encode, records)
    while batch := list(islice(lines, 200)):
        yield ("\n".join(batch) + "\n").encode()
