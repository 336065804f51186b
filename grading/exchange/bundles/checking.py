"""Reads a bundle's records and checks every one, before anything is stored."""

import json
import pickle
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from django.db.models import UniqueConstraint
from django.utils import timezone

from benchmark.inputs import BadInput
from benchmark.sandbox.build.recipes import check_fields, is_command, is_image, is_port
from benchmark.sandbox.models import FAILED, Status
from grading.accounts.people import checked_username
from grading.exchange.bundles import artifacts, parts
from grading.exchange.bundles.detect import HEAD
from grading.exchange.bundles.outcomes import OutcomeCheck
from grading.exchange.bundles.parts.links import TEXTS
from grading.exchange.bundles.probe_checks import ProbeCheck
from grading.exchange.bundles.values import FILES, Field, Incoming, Part, Record, Value, Wrong
from grading.exchange.checked_zip import Reader
from grading.exchange.progress import Progress
from grading.scoring.evidence import PICTURE_TYPES

LONGEST_RECORD = 32 << 20
MOST_RECORDS = 10_000_000
_LIST = Value(list, "a list")
# What a record refers to must agree: a mark's criterion is of its grading's run's task.
AGREEING = {
    "run_levels": [("level.factor", "factor")],
    "planned_runs": [("cell.plan", "plan")],
    "revisions": [("parent.run", "run"), ("grading.run", "run")],
    "probings": [("probe.task", "revision.run.task")],
    "findings": [("criterion.task", "probing.probe.task")],
    "misses": [("criterion.task", "probe.task"), ("grading.run.task", "probe.task")],
    "gradings": [("revision.run", "run"), ("guess.factor", "guessed_factor")],
    "marks": [("criterion.task", "grading.run.task"), ("blocked_by.task", "criterion.task")],
    "evidence": [("criterion.task", "grading.run.task")],
    "ratings": [("scale.task", "grading.run.task")],
    "corrections": [("from_revision.run", "grading.run"), ("to_revision.run", "grading.run")],
    "calibrations": [("known.run", "run")],
    "decisions": [("mark.grading.run", "run"), ("mark.criterion", "criterion")],
}


class Contents:
    """The checked records. They wait in `spool`, a temporary file that only this code writes."""

    def __init__(self, reader: Reader, spool: IO[bytes], progress: Progress) -> None:
        self._reader, self._spool = reader, spool
        self.version = reader.head(HEAD, parts.FORMAT, parts.VERSION)["version"]
        reader.check_room()
        reader.verify(progress)
        files = {digest for name, digest in reader.sums.items() if name == FILES + digest}
        self.incoming = Incoming({digest: reader.sizes[FILES + digest] for digest in files})
        self.counts: dict[str, int] = {}
        self._batches: dict[str, list[int]] = {}
        # By part and field: each record's id in another part.
        self.links: dict[tuple[str, str], list[int | None]] = defaultdict(list)
        self._outcomes, self._probes = OutcomeCheck(), ProbeCheck(self.incoming)
        for done, part in enumerate(parts.PARTS):
            progress("Reading", done, len(parts.PARTS))
            self._take(part)
        self._check_ids()

    @property
    def secrets_removed_from(self) -> list[str]:
        if parts.LACKS not in self._reader.sums:
            return []
        try:
            return list(map(str, json.loads(next(self._reader.chunks(parts.LACKS), b""))))
        except (ValueError, TypeError, RecursionError):
            return ["many places"]  # Only its first chunk is read.

    def records(self, part: str) -> Iterator[Record]:
        for start in self._batches[part]:
            self._spool.seek(start)
            yield from pickle.load(self._spool)

    def _take(self, part: Part) -> None:
        self.counts[part.name], self._batches[part.name] = 0, []
        if self.version < parts.VERSION and part.path not in self._reader.sizes:
            return  # A later version added it.
        records = self._checked(part)
        size = 1 if part in (parts.ARTIFACTS, parts.SMOKE_TESTS) else 200
        while batch := list(islice(records, size)):
            self._batches[part.name].append(self._spool.tell())
            pickle.dump(batch, self._spool)
            self.counts[part.name] += len(batch)
            if sum(self.counts.values()) > MOST_RECORDS:
                raise BadInput(
                    f"{self._reader.label}: this holds over {MOST_RECORDS:,} records, the limit "
                    "for a bundle. Move the study with `firsttry backup`."
                )

    def _checked(self, part: Part) -> Iterator[Record]:
        seen: dict[tuple[str, ...], set[Any]] = {names: set() for names in _unique_in(part)}
        links = {name: self.links[part.name, name] for name in part.links}
        for number, line in enumerate(self._reader.lines(part.path, LONGEST_RECORD), 1):
            try:
                record = self._record(part, number, line)
                self._outcomes.check(part.name, number, record)
                self._probes.check(part.name, record)
                for names, keys in seen.items():
                    key = tuple([record[name] for name in names])
                    if key in keys and None not in key:
                        raise Wrong(f"the only one with its {' and '.join(names)}")
                    keys.add(key)
            except Wrong as wrong:
                raise self._wrong(part.name, number, f"the record must be {wrong}") from None
            for name, ids in links.items():
                ids.append(record[name])
            yield record

    def _record(self, part: Part, number: int, line: bytes) -> Record:
        try:
            given = json.loads(line)
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict) or given.pop("id", None) != number:
            raise Wrong(f"a JSON object with the id {number}")
        for version in range(self.version, parts.VERSION):
            if upgrade := parts.UPGRADES.get(version):
                given = upgrade(part.name, given)
        record: Record = {}
        name = ""
        try:
            for field in part.fields:
                name = field.name
                record[name] = self._value(field, given)
            if part is parts.ARTIFACTS:
                name = "files"
                record[name] = artifacts.read(given.pop(name, ""), self.incoming)
            elif part is parts.SMOKE_TESTS:
                name = "log"
                record[name] = TEXTS.read(given.pop(name, None), self.incoming)
        except (Wrong, RecursionError) as wrong:
            cause = wrong if isinstance(wrong, Wrong) else "less deeply nested"
            raise self._wrong(part.name, number, f"'{name}' must be {cause}") from None
        if given:
            raise self._wrong(part.name, number, f"{min(given)[:60]!r} is not one of its fields")
        _make_safe(part.name, record, self.incoming)
        return record

    def _value(self, field: Field, given: Record) -> Any:
        if field.name not in given:
            if self.version == parts.VERSION:
                raise Wrong("there")
            return [] if field.many else field.column.get_default()
        value = given.pop(field.name)
        if field.many:
            listed = _LIST.read(value, self.incoming)
            return sorted({field.value.read(each, self.incoming) for each in listed})
        if value is None and not field.null:
            raise Wrong("given")
        return None if value is None else field.value.read(value, self.incoming)

    def _check_ids(self) -> None:
        if self.counts["study"] != 1:
            raise self._reader.damaged(f"{parts.STUDY.path} must hold one record")
        for part, highest in self.incoming.highest.items():
            if highest > self.counts[part]:
                raise self._wrong(part, highest, "another record refers to it, but it is missing")
        for part, pairs in AGREEING.items():
            for paths in pairs:
                ends = zip(*(self._follow(part, path) for path in paths), strict=True)
                for number, (one, other) in enumerate(ends, 1):
                    if one is not None and other is not None and one != other:
                        raise self._wrong(part, number, " is not its ".join(paths))
        for number, parent in enumerate(self.links["revisions", "parent"], 1):
            if parent and parent >= number:
                raise self._wrong("revisions", number, "its parent must come before it")

    def _follow(self, part: str, path: str) -> list[int | None]:
        ids: list[int | None] = list(range(1, self.counts[part] + 1))
        for name in path.split("."):
            links = self.links[part, name]
            ids = [number and links[number - 1] for number in ids]
            part = next(each for each in parts.PARTS if each.name == part).links[name]
        return ids

    def _wrong(self, part: str, number: int, cause: str) -> BadInput:
        return self._reader.damaged(f"study/{part}.jsonl, line {number}: {cause}")


def _unique_in(part: Part) -> Iterator[tuple[str, ...]]:
    """The database would refuse these too, but a dry run does not ask it."""
    names = {field.column.name: field.name for field in part.fields}
    groups: list[tuple[str, ...]] = [
        (field.column.name,) for field in part.fields if field.column.unique
    ]
    for each in part.model._meta.constraints:
        if isinstance(each, UniqueConstraint) and each.fields and not each.condition:
            groups.append(tuple(name for name in each.fields if name != "study"))
    if "uid" in names:
        groups.append(("uid",))
    for group in dict.fromkeys(groups):
        if names.keys() >= set(group):
            yield tuple(names[name] for name in group)


def _make_safe(part: str, record: Record, incoming: Incoming) -> None:
    """Nothing in a bundle may start work by itself, or hold what no lead could have entered."""
    match part, record:
        case "study", _:
            if record["route"] == "automatic":
                record["route"] = "relay"
                incoming.warn(
                    "Corrections now wait for a lead to relay them. Look at each run's agent "
                    "settings, which can hold commands, before you choose the automatic route.",
                    of_settings=True,
                )
            if record["outbound_network"]:
                record["outbound_network"] = False
                warning = "The study let its apps reach the network. Here, that is turned off."
                incoming.warn(warning, of_settings=True)
        case "corrections", {"state": "sent", "route": "automatic"}:
            record["route"] = "relay"
        case "plans", {"state": "running"}:
            record["state"] = "paused"
            incoming.warn(
                f"The plan {record['name']} was running, and is now paused.", of_settings=True
            )
        case "planned_runs", {"state": "under-way"}:
            record["state"] = "waiting"
        case "plan_attempts", {"ended_at": None}:
            record["ended_at"] = record["started_at"] or timezone.now()
        case "launches", _:
            record["released_at"] = record["released_at"] or timezone.now()
            if record["status"] not in FAILED:
                record["status"] = Status.STOPPED.value
        case "transcripts", _:
            record["size"] = incoming.sizes[record["file"]]
        case (("evidence" | "finding_evidence"), _):
            _check_evidence(record)
        case "people", _:
            try:
                record["username"] = checked_username(record["username"])
            except BadInput:
                raise Wrong("a person with a valid username") from None
        case "accommodations", _:
            _check_accommodation(record, incoming)


def _check_evidence(record: Record) -> None:
    """Text is masked on its way to an adjudicator, so none may pass for a picture."""
    types = {"picture": PICTURE_TYPES, "download": ("", "text/plain")}.get(record["kind"], ("",))
    if record["content_type"] not in types or bool(record["file"]) != bool(record["content_type"]):
        raise Wrong(f"a {record['kind']} with the file and the content_type that such a one has")


def _check_accommodation(record: Record, incoming: Incoming) -> None:
    name, value = record["name"], record["value"]
    if record["kind"] == "port":
        valid = bool(re.fullmatch(r"\d{1,5}", value)) and is_port(int(value))
    elif record["kind"] == "variable":
        valid = bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII))
    elif record["kind"] == "recipe":
        valid = record["run"] is not None and _is_recipe(value)
    else:
        valid = is_image(name) and is_command(value)
        if not record["withdrawn_at"]:
            warning = f"Before a build, a container of {name} will run: {value[:200]!r}."
            incoming.warn(warning, of_settings=not record["run"])
    if not valid:
        raise Wrong(f"a {record['kind']} that a lead could have granted")


def _is_recipe(text: str) -> bool:
    try:
        fields = json.loads(text)
        check_fields(fields if isinstance(fields, dict) else {"": None})
    except (ValueError, RecursionError, BadInput):
        return False
    return True
