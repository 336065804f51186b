"""Puts a bundle's checked records into a study."""

from collections.abc import Callable, Iterator
from typing import Any

from django.contrib.auth.hashers import make_password
from django.db import connection
from django.db.models import Field as Column
from django.db.models import Model

from benchmark.artifacts import blobs, store
from benchmark.sandbox.logfile import LogFile
from benchmark.sandbox.models import SmokeTest
from benchmark.studies.models import Study
from grading.accounts.models import Person
from grading.accounts.people import person_named
from grading.exchange.bundles import parts
from grading.exchange.bundles.checking import Contents
from grading.exchange.bundles.layout import Field, Part
from grading.exchange.bundles.values import FILES, Owner
from grading.exchange.checked_zip import Reader
from grading.exchange.database import insert_rows, reserve_ids
from grading.exchange.progress import Progress

# These three are shared with other studies, or exist already.
INSERTED = [p for p in parts.PARTS if p not in (parts.STUDY, parts.PEOPLE, parts.ARTIFACTS)]


def store_files(contents: Contents, reader: Reader, progress: Progress) -> None:
    """Before the transaction, so that the database is not locked meanwhile."""
    incoming = contents.incoming
    for done, digest in enumerate(sorted(incoming.files)):
        progress("Storing the files", done, len(incoming.files))
        if not blobs.path_of(digest).exists():
            with reader.open(FILES + digest) as content:
                if blobs.put(content) != digest:
                    raise reader.damaged(f"{FILES}{digest} changed while it was being read")


def store_records(contents: Contents, study: Study, *, is_new: bool) -> None:
    """Call it inside a transaction."""
    keys = contents.incoming.keys
    keys["people"] = [_person(each["username"]).pk for each in contents.records("people")]
    keys["artifacts"] = [store.save(each["files"]).pk for each in contents.records("artifacts")]
    for part in INSERTED:
        keys[part.name] = reserve_ids(part.model, contents.counts[part.name])
    for part in INSERTED:
        _insert(part, contents, study)
        for field in part.fields:
            if field.many:
                _insert_links(part, field, contents)
    settings = next(contents.records("study"))
    if not is_new:
        del settings["name"], settings["created_at"]
    if number := settings.pop("guess_factor"):
        settings["guess_factor"] = keys["factors"][number - 1]
    Study.objects.filter(pk=study.pk).update(**{"guess_factor": None, **settings})


def _person(username: str) -> Person:
    """A new one has no password and no role."""
    found = person_named(username)
    return found or Person.objects.create(username=username, password=make_password(None))


def _default(column: Column[Any, Any]) -> Callable[[], Any]:
    def made() -> Any:
        return column.get_db_prep_save(column.get_default(), connection)

    if callable(column.default):
        return made
    constant = made()
    return lambda: constant


def _insert(part: Part, contents: Contents, study: Study) -> None:
    incoming = contents.incoming
    fields = [field for field in part.fields if not field.many]
    taken = {"id", *(field.column.name for field in fields)}
    others = {
        column.column: _default(column)
        for column in part.model._meta.concrete_fields
        if column.name not in taken and (part.name, column.name) != ("gradings", "owner_key")
    }
    if "study_id" in others:
        others["study_id"] = lambda: study.pk
    columns = ["id", *(field.column.column for field in fields), *others]
    steps = [(f.name, f.value.store, "" if isinstance(f.value, Owner) else None) for f in fields]

    def rows() -> Iterator[list[Any]]:
        records = zip(incoming.keys[part.name], contents.records(part.name), strict=True)
        for number, (pk, record) in enumerate(records, 1):
            row = [pk]
            for name, stored, null in steps:
                value = record[name]
                row.append(null if value is None else stored(value, incoming))
            row += [make() for make in others.values()]
            yield [*row, incoming.owner_key(number)] if part.name == "gradings" else row

    columns += ["owner_key"] * (part.name == "gradings")
    insert_rows(connection, part.model._meta.db_table, columns, rows())


def _insert_links(part: Part, field: Field, contents: Contents) -> None:
    many: Any = field.column
    through: type[Model] = many.remote_field.through
    records = zip(contents.incoming.keys[part.name], contents.records(part.name), strict=True)
    pairs = (
        (pk, field.value.store(other, contents.incoming))
        for pk, record in records
        for other in record[field.name]
    )
    columns = [many.m2m_column_name(), many.m2m_reverse_name()]
    insert_rows(connection, through._meta.db_table, columns, pairs)


def store_logs(contents: Contents, study: Study) -> None:
    """After the commit: until then, upkeep would take them for strays."""
    keys = dict(SmokeTest.objects.filter(revision__run__study=study).values_list("pk", "key"))
    tests = zip(contents.incoming.keys["smoke_tests"], contents.records("smoke_tests"), strict=True)
    for pk, record in tests:
        if record["log"] and pk in keys:
            LogFile(keys[pk]).write(record["log"])
