"""What each stored file belongs to: for checking them, and for removing those that nothing uses."""

import json
import logging
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import QuerySet
from django.db.models.signals import pre_delete
from django.dispatch import receiver

from benchmark.artifacts import blobs, secret_scan, temporary
from benchmark.artifacts.blobs import DamagedFile
from benchmark.artifacts.models import Revision
from benchmark.jobs.models import Job
from benchmark.jobs.queue import enqueue
from benchmark.jobs.registry import handler
from benchmark.probes.models import FILES as PICTURE_FILES
from benchmark.probes.models import Finding, FindingEvidence, Picture
from benchmark.studies.models import Criterion, Run
from benchmark.transcripts import index
from benchmark.transcripts.models import Transcript
from grading.exchange.progress import Progress, silent
from grading.scoring.models import Evidence, Screenshot

logger = logging.getLogger(__name__)

JOB = "exchange.remove-files"
RETRY_SECONDS = 3600
MOST_NAMED = 3


class Use(NamedTuple):
    study: str
    run: str
    what: str

    def __str__(self) -> str:
        return f"{self.study}, {self.run}: {self.what}"


class Uses:
    """The files that the rows name, and those that these list in turn."""

    def __init__(
        self,
        runs: QuerySet[Run] | None = None,
        *,
        using: str = DEFAULT_DB_ALIAS,
        read: Callable[[str], bytes] = blobs.read,
    ) -> None:
        self.is_whole = True  # Not if a list of files could not be read.
        self._runs, self._using, self._read = runs, using, read
        self._named: dict[str, list[Use]] = defaultdict(list)
        self._listed: dict[str, list[tuple[str, str]]] = defaultdict(list)  # The list, and a path.
        lists = {"artifact": "revision {}", "removed": "what was left out of revision {}"}
        for field, what in lists.items():
            for digest in self._add(Revision.objects.all(), "run", field, "number", what):
                self._add_listed(digest)
        self._add(Transcript.objects.all(), "run", "blob", "name", "the transcript {}")
        for field in PICTURE_FILES:
            what = f"the {field} picture of revision {{}}"
            self._add(Picture.objects.all(), "revision__run", field, "revision__number", what)
        shots, what = Screenshot.objects.all(), "a screenshot for criterion {}"
        self._add(shots, "mark__grading__run", "blob", "mark__criterion__key", what)
        files, what = Evidence.objects.exclude(blob=""), "the evidence for criterion {}"
        self._add(files, "grading__run", "blob", "criterion__key", what)
        probed, what = FindingEvidence.objects.exclude(blob=""), "the finding for criterion {}"
        self._add(
            probed, "finding__probing__revision__run", "blob", "finding__criterion__key", what
        )

    @property
    def digests(self) -> set[str]:
        return {*self._named, *self._listed}

    def of(self, digest: str) -> list[Use]:
        inside = (
            use._replace(what=f"{path} in {use.what}")
            for holder, path in self._listed.get(digest, ())
            for use in self._named[holder]
        )
        return sorted({*self._named.get(digest, ()), *inside})

    def _add(self, rows: QuerySet[Any], run: str, field: str, detail: str, what: str) -> set[str]:
        if not self._has_column(rows.model, field):  # A backup may precede an upgrade.
            return set()
        rows = rows.using(self._using).order_by()
        if self._runs is not None:
            rows = rows.filter(**{f"{run}__in": self._runs})
        found = rows.values_list(field, f"{run}__study__slug", f"{run}__name", detail)
        for digest, study, name, value in found:
            if digest:
                self._named[digest].append(Use(study, name, what.format(value)))
        return {digest for digest, *_ in found if digest}

    def _add_listed(self, digest: str) -> None:
        try:
            listed = json.loads(self._read(digest))
        except DamagedFile:
            self.is_whole = False
            return
        for part in listed.get("paths", [listed]):
            for file in part["files"]:
                if file["blob"]:
                    self._listed[file["blob"]].append((digest, file["path"]))

    def _has_column(self, model: Any, field: str) -> bool:
        database, table = connections[self._using], model._meta.db_table
        with database.cursor() as cursor:
            if table not in database.introspection.table_names(cursor):
                return False
            columns = database.introspection.get_table_description(cursor, table)
        return any(each.name == model._meta.get_field(field).column for each in columns)


@dataclass(frozen=True)
class Damage:
    digest: str
    is_missing: bool
    uses: list[Use]

    def __str__(self) -> str:
        more = f"; and {len(self.uses) - MOST_NAMED:,} more" if self.uses[MOST_NAMED:] else ""
        state = "missing" if self.is_missing else "damaged"
        owners = "; ".join(map(str, self.uses[:MOST_NAMED])) + more
        return f"The stored file {blobs.name_of(self.digest)} is {state}. It belongs to {owners}."


def damage_among(uses: Uses, checksums: dict[str, str]) -> list[Damage]:
    """`checksums` has what each file of a copy came to, by its name in the data folder."""
    found = {digest: checksums.get(blobs.name_of(digest)) for digest in sorted(uses.digests)}
    return [Damage(each, not got, uses.of(each)) for each, got in found.items() if got != each]


def verify(progress: Progress = silent) -> tuple[int, list[Damage]]:
    """How many files were checked, and those that are missing or damaged."""
    with blobs.removing_nothing():
        uses, damage = Uses(), []
        digests = sorted(uses.digests)
        for done, digest in enumerate(digests):
            progress("Checking the files", done, len(digests))
            if not blobs.is_sound(digest):
                damage.append(Damage(digest, not blobs.path_of(digest).exists(), uses.of(digest)))
    return len(digests), damage


def remove_unused(digests: Collection[str]) -> set[str]:
    """Removes those of these files that no row names. Returns any that have to wait.

    Nothing sweeps all the files: a process that was given the wrong database would empty the store.
    """
    if not digests:
        return set()
    with blobs.removing() as is_kept:
        uses = Uses()
        unused = set(digests) - uses.digests
        if not uses.is_whole:
            logger.warning("No stored file is removed while one is damaged. Run `firsttry verify`.")
            return unused
        waiting = set(filter(is_kept, unused))
        for digest in unused - waiting:
            blobs.path_of(digest).unlink(missing_ok=True)
            for derived in (index.path_of(digest), secret_scan.cache_path(digest)):
                derived.unlink(missing_ok=True)
    return waiting


def remove_after_commit(digests: Collection[str]) -> None:
    """A job does it later if the process is killed, or if other work is about to use a file."""

    def remove() -> None:
        if not remove_unused(digests):
            job.delete()

    if digests:
        job = remove_later(digests)
        transaction.on_commit(remove, robust=True)


def give_up_findings(**which: object) -> None:
    """Call it in the transaction that deletes those findings, before it does."""
    files = FindingEvidence.objects.filter(finding__in=Finding.objects.filter(**which))
    remove_after_commit(set(files.exclude(blob="").values_list("blob", flat=True)))


@receiver(pre_delete, sender=Criterion)
@receiver(pre_delete, sender=Revision)
def _with_its_findings(instance: Criterion | Revision, origin: object, **more: Any) -> None:
    """For the packages below this one, which delete one of these and with it its findings."""
    if origin is instance:
        path = "criterion" if isinstance(instance, Criterion) else "probing__revision"
        give_up_findings(**{path: instance})


def remove_later(digests: Collection[str]) -> Job:
    key = f"{JOB}:{secrets.token_hex(8)}"
    return enqueue(JOB, key=key, pause=RETRY_SECONDS, digests=sorted(digests))


@handler(JOB, queue="upkeep")
def remove_or_retry(digests: Collection[str]) -> None:
    if waiting := remove_unused(digests):
        remove_later(waiting)


@contextmanager
def storing_all_or_nothing() -> Iterator[None]:
    """Around an import, so that one which is refused or killed leaves no files behind."""
    reclaim()
    added: set[str] = set()
    try:
        with blobs.storing() as added:
            yield
    except (Exception, KeyboardInterrupt):
        remove_or_retry(added)
        raise


@handler("exchange.reclaim-files", queue="upkeep", every=3600)
def reclaim() -> None:
    """Removes what killed processes have left."""
    for within in (None, settings.HOME):
        temporary.remove_abandoned(within)
    remove_or_retry(blobs.abandoned())
