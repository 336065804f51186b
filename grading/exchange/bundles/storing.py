"""Puts a bundle's checked records into a study."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.hashers import make_password
from django.db import connection
from django.db.models import Field as Column
from django.db.models import Model

from benchmark.artifacts import absent, blobs, store
from benchmark.artifacts.models import Artifact
from benchmark.inputs import BadInput
from benchmark.sandbox.diagnose.logfile import LogFile
from benchmark.sandbox.models import SmokeTest
from benchmark.studies.models import Study
from grading.accounts.models import Person
from grading.accounts.people import person_named
from grading.exchange.bundles import parts
from grading.exchange.bundles.checking import Contents
from grading.exchange.bundles.values import FILES, Field, Part, Record
from grading.exchange.checked_zip import Reader
from grading.exchange.database import Stage, reserve_ids, staging
from grading.exchange.progress import Progress

# These three are shared with other studies, or exist already.
INSERTED = [p for p in parts.PARTS if p not in (parts.STUDY, parts.PEOPLE, parts.ARTIFACTS)]


class Additions:
    """The records that become new rows: here all, with the batch's `name` if there is one."""

    def __init__(self, contents: Contents, name: str = "") -> None:
        self.contents, self.name = contents, name
        # By part: the records that stand for a row of the study's, and those that are left out.
        self.matched: dict[str, dict[int, int]] = defaultdict(dict)
        self.skipped: dict[str, set[int]] = defaultdict(set)
        self.warnings = list(contents.incoming.warnings)
        factors = [each["name"] for each in contents.records("factors")]
        self.levels: dict[str, list[str]] = {name: [] for name in factors}
        for level in contents.records("levels"):
            self.levels[factors[level["factor"] - 1]].append(level["name"])

    def count(self, part: str) -> int:
        return self.contents.counts[part] - len(self.skipped[part] | self.matched[part].keys())

    def numbered(self, part: str) -> Iterator[tuple[int, Record]]:
        """Each with its id in the bundle."""
        skipped, matched = self.skipped[part], self.matched[part]
        for number, record in enumerate(self.contents.records(part), 1):
            if number not in skipped and number not in matched:
                yield number, self.adapted(part, number, record)

    def adapted(self, part: str, number: int, record: Record) -> Record:
        return record | {"batch": self.name} if self.name and part == "runs" else record

    def keys(self, part: str, new: Iterable[Any]) -> list[Any]:
        """Each record's row, given the new ones' keys in order. None for one that is skipped."""
        skipped, matched, fresh = self.skipped[part], self.matched[part], iter(new)
        return [
            None if number in skipped else matched.get(number) or next(fresh)
            for number in range(1, self.contents.counts[part] + 1)
        ]


def store_files(contents: Contents, reader: Reader, progress: Progress) -> None:
    """Before the transaction, so that the database is not locked meanwhile."""
    incoming = contents.incoming
    for done, digest in enumerate(sorted(incoming.files)):
        progress("Storing the files", done, len(incoming.files))
        if not blobs.is_sound(digest):
            with reader.open(FILES + digest) as content:
                if blobs.put(content) != digest:
                    raise reader.damaged(f"{FILES}{digest} changed while it was being read")


def repair(contents: Contents, reader: Reader, progress: Progress, *, dry_run: bool) -> int:
    """For a study that has all of the bundle. Says how many of its stored files were damaged."""
    lists = [store.manifest_of(*each["files"]) for each in contents.records("artifacts")]
    if not Artifact.objects.filter(pk=absent.DIGEST).exists():  # The runs have their files here.
        lists = [each for each in lists if hashlib.sha256(each).hexdigest() != absent.DIGEST]
    removed = (each["removed"] for each in contents.records("revisions"))
    lists += [each.packed() for each in removed if each and each.paths]
    by_digest = {hashlib.sha256(each).hexdigest(): each for each in lists}
    damaged = {each for each in (*by_digest, *contents.incoming.files) if not blobs.is_sound(each)}
    if damaged and not dry_run:
        store_files(contents, reader, progress)
        for digest in damaged & by_digest.keys():
            blobs.put(by_digest[digest])
    return len(damaged)


@contextmanager
def staged(additions: Additions, study: Study | None, progress: Progress) -> Iterator["Staged"]:
    """Makes the rows without the write lock. That takes many times as long as storing them."""
    with staging() as stage:
        records = Staged(additions, study, stage)
        for done, part in enumerate(INSERTED):
            progress("Preparing the study", done, len(INSERTED))
            _add_rows(stage, part, additions, records.study_id)
            for field in part.fields:
                if field.many:
                    _add_links(stage, part, field, additions)
        yield records


class Staged:
    """Every row has its key before any is stored."""

    def __init__(self, additions: Additions, study: Study | None, stage: Stage) -> None:
        self.contents, self._stage = additions.contents, stage
        self.study_id = study.pk if study else reserve_ids(Study, 1)[0]
        self._new_people: dict[str, Person] = {}
        self._artifacts = [store.manifest(*e["files"]) for _, e in additions.numbered("artifacts")]
        new: dict[str, Iterable[Any]] = {
            "people": [self._person(e["username"]).pk for _, e in additions.numbered("people")],
            "artifacts": [each.pk for each in self._artifacts],
            **{p.name: reserve_ids(p.model, additions.count(p.name)) for p in INSERTED},
        }
        self.contents.incoming.keys = {part: additions.keys(part, new[part]) for part in new}

    def _person(self, username: str) -> Person:
        """A new one has no password and no role."""
        if found := person_named(username) or self._new_people.get(username.lower()):
            return found
        new = Person(pk=reserve_ids(Person, 1)[0], username=username, password=make_password(None))
        return self._new_people.setdefault(username.lower(), new)

    def store(self) -> None:
        """Call it inside a transaction."""
        for person in self._new_people.values():
            if person_named(person.username):
                raise BadInput(f"The person '{person.username}' has just been added. Try again.")
            person.save(force_insert=True)
        Artifact.objects.bulk_create(self._artifacts, ignore_conflicts=True)
        self._stage.publish()

    def store_settings(self, *, is_new: bool) -> None:
        settings = next(self.contents.records("study"))
        if not is_new:
            del settings["name"], settings["created_at"]
        number = settings["guess_factor"]
        settings["guess_factor"] = number and self.contents.incoming.keys["factors"][number - 1]
        Study.objects.filter(pk=self.study_id).update(**settings)


def _default(column: Column[Any, Any]) -> Callable[[], Any]:
    def made() -> Any:
        return column.get_db_prep_save(column.get_default(), connection)

    if callable(column.default):
        return made
    constant = made()
    return lambda: constant


def _add_rows(stage: Stage, part: Part, additions: Additions, study_id: int) -> None:
    incoming = additions.contents.incoming
    fields = [field for field in part.fields if not field.many]
    taken = {"id", *(field.column.name for field in fields)}
    others = {
        column.column: _default(column)
        for column in part.model._meta.concrete_fields
        if column.name not in taken and (part.name, column.name) != ("gradings", "owner_key")
    }
    if "study_id" in others:
        others["study_id"] = lambda: study_id
    columns = ["id", *(field.column.column for field in fields), *others]
    steps = [(f.name, f.value.store, None if f.column.null else "") for f in fields]

    def rows() -> Iterator[list[Any]]:
        keys = incoming.keys[part.name]
        for number, record in additions.numbered(part.name):
            row = [keys[number - 1]]
            for name, stored, null in steps:
                value = record[name]
                row.append(null if value is None else stored(value, incoming))
            row += [make() for make in others.values()]
            yield [*row, incoming.owner_key(number)] if part.name == "gradings" else row

    columns += ["owner_key"] * (part.name == "gradings")
    stage.add(part.model, columns, rows())


def _add_links(stage: Stage, part: Part, field: Field, additions: Additions) -> None:
    many: Any = field.column
    through: type[Model] = many.remote_field.through
    incoming = additions.contents.incoming
    pairs = (
        (incoming.keys[part.name][number - 1], field.value.store(other, incoming))
        for number, record in additions.numbered(part.name)
        for other in record[field.name]
    )
    columns = [many.m2m_column_name(), many.m2m_reverse_name()]
    stage.add(through, columns, pairs)


def store_logs(contents: Contents, study: Study) -> None:
    """After the commit: until then, upkeep would take them for strays."""
    keys = dict(SmokeTest.objects.filter(revision__run__study=study).values_list("pk", "key"))
    tests = zip(contents.incoming.keys["smoke_tests"], contents.records("smoke_tests"), strict=True)
    for pk, record in tests:
        if record["log"] and pk in keys:
            LogFile(keys[pk]).write(record["log"])
