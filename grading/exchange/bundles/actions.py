"""Reading a bundle into a study."""

import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from django.db import DataError, IntegrityError, transaction
from django.db.models import Q

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.jobs.notices import announce, study_topic
from benchmark.sandbox.actions import retry_smoke
from benchmark.sandbox.models import Status
from benchmark.sandbox.work import BACKGROUND
from benchmark.studies.actions import check_slug
from benchmark.studies.labels import checked_batch
from benchmark.studies.models import Study
from benchmark.wording import some
from grading.accounts.models import Person
from grading.accounts.people import person_named
from grading.blinding import terms
from grading.exchange import checked_zip
from grading.exchange.bundles import parts, storing
from grading.exchange.bundles.batch import Batch
from grading.exchange.bundles.checking import Contents
from grading.exchange.progress import Progress, silent
from grading.scoring import costs, history, stored_logs

UNLOCKED_TRIES = 2
COUNTED = {
    "tasks": "task",
    "factors": "factor",
    "runs": "run",
    "revisions": "revision",
    "transcripts": "transcript",
    "probes": "probe",
    "findings": "finding",
    "gradings": "grading",
    "marks": "mark",
    "ratings": "rating",
    "corrections": "correction",
    "screenshots": "screenshot",
    "evidence": "evidence record",
    "decisions": "decision",
    "plans": "plan",
}


@dataclass(frozen=True)
class BundleSummary:
    added: dict[str, int]  # By the name of one such thing. Empty if nothing changed.
    final: int  # How many of the artifacts already have fixes in them.
    warnings: list[str]
    levels: dict[str, list[str]]  # By factor.
    runs: list[str]


def replaced_in(study: Study) -> dict[str, list[dict[str, Any]]]:
    """What a study with no runs holds, which gives way to the bundle's."""
    kinds = [part for part in storing.INSERTED if part is not parts.HISTORY]
    found = {
        part.name: list(part.rows(study).values(*(f.column.attname for f in part.fields)))
        for part in kinds
    }
    return {name: rows for name, rows in found.items() if rows}


def summarise(additions: storing.Additions, replacing: Study | None = None) -> BundleSummary:
    contents, warnings = additions.contents, list(additions.warnings)
    if replacing and (replaced := replaced_in(replacing)):
        names = ", ".join(name.replace("_", " ") for name in replaced)
        warnings.append(f"The study's {names} give way to the bundle's. The history keeps them.")
    if contents.secrets_removed_from:
        warnings.append(
            f"The bundle lacks the secrets in: {some(contents.secrets_removed_from)}. An app that "
            "needs one may fail here. Grant it as a variable, or import a complete bundle as a new "
            "study."
        )
    if people := [each["username"] for _, each in additions.numbered("people")]:
        warnings.append(f"A bundle gives nobody a role. To go on grading, invite {some(people)}.")
    if known := [name for name in people if person_named(name)]:
        warnings.append(f"Work by {some(known)} goes to the people who have those names here.")
    tested, fileless = set(contents.links["smoke_tests", "revision"]), _fileless(contents)
    delivered = {n: e["artifact"] for n, e in additions.numbered("revisions") if not e["grading"]}
    if lacking := sum(artifact in fileless for artifact in delivered.values()):
        warnings.append(
            f"Runs that come with their results only: {lacking:,}. With no files, they cannot be "
            "launched or graded here."
        )
    if untested := sum(not (n in tested or each in fileless) for n, each in delivered.items()):
        warnings.append(
            f"Runs with no smoke result: {untested:,}. A bundle starts no builds; "
            "`firsttry smoke` does."
        )
    added = {word: n for part, word in COUNTED.items() if (n := additions.count(part))}
    return BundleSummary(
        added=added or {"study": 1},
        final=sum(run["final"] for _, run in additions.numbered("runs")),
        warnings=warnings,
        levels={factor: list(dict.fromkeys(names)) for factor, names in additions.levels.items()},
        runs=[run["name"] for _, run in additions.numbered("runs")],
    )


def _fileless(contents: Contents) -> set[int]:
    artifacts = enumerate(contents.records("artifacts"), 1)
    return {number for number, each in artifacts if each["files"] == ([], absent.FOLDERS)}


def import_bundle(
    path: Path,
    slug: str,
    *,
    batch: str = "",
    actor: Person | None = None,
    label: str = "",
    dry_run: bool = False,
    progress: Progress = silent,
) -> BundleSummary:
    """Creates the study, or fills one that has no runs yet. All or nothing.

    With a `batch`, a study that has tasks gains only the runs, under that name.
    Messages call the file `label`. `progress` is called often, and never inside a transaction.
    """
    label, batch = label or str(path), checked_batch(batch)
    check_slug(slug)
    with checked_zip.reading(path, label, "bundle") as reader, tempfile.TemporaryFile() as spool:
        work = _Import(Contents(reader, spool, progress), reader, actor, dry_run, progress)
        study = Study.objects.filter(slug__iexact=slug).first()
        try:
            if study and batch and study.tasks.exists():
                return work.add_batch(study, batch)
            if study and _holds(study, work.contents, label):
                return work.repair(study, [])
            return work.add_whole(study, slug, batch)
        except (DataError, IntegrityError) as error:
            if not study and Study.objects.filter(slug__iexact=slug).exists():
                raise BadInput(f"The study '{slug}' has just been made. Try again.") from error
            raise reader.damaged(f"its records contradict each other ({error})") from error


@dataclass(frozen=True)
class _Import:
    contents: Contents
    reader: checked_zip.Reader
    actor: Person | None
    dry_run: bool
    progress: Progress

    def add_whole(self, study: Study | None, slug: str, batch: str) -> BundleSummary:
        additions = storing.Additions(self.contents, batch)
        summary = summarise(additions, study)
        if not self.dry_run:
            storing.store_files(self.contents, self.reader, self.progress)
            with storing.staged(additions, study, self.progress) as records:
                self.progress("Saving", 0, 0)
                study = _write(slug, records, self.reader.label, summary, self.actor)
            if not study:
                return BundleSummary({}, 0, [], {}, [])
            storing.store_logs(self.contents, study)
            self._mend_costs(study)
        return summary

    def _mend_costs(self, study: Study) -> None:
        """The version that wrote the first format worked out some costs wrongly."""
        if self.contents.version == 1:
            self.progress("Counting costs", 0, 0)
            costs.mend(study.runs.all())
            stored_logs.read_stored_logs(list(study.runs.values_list("pk", flat=True)))

    def add_batch(self, study: Study, name: str) -> BundleSummary:
        """The rows are made without the write lock, and again if the study changed meanwhile."""
        for _ in range(UNLOCKED_TRIES):
            if summary := self._try_batch(study, name, self.progress):
                return summary
        with transaction.atomic():  # As when a harness keeps pushing runs.
            _lock(study)
            summary = self._try_batch(study, name, silent)
        assert summary
        return summary

    def _try_batch(self, study: Study, name: str, progress: Progress) -> BundleSummary | None:
        progress("Comparing with the study", 0, 0)
        stamp = history.stamp(study)
        batch = Batch(self.contents, study, name, self.reader.label)
        if not batch.count("runs"):
            if batch.gradings_left_out:  # Their files were never here, so none is damaged.
                return BundleSummary({}, 0, batch.warnings, {}, [])
            return replace(self, progress=progress).repair(study, batch.warnings)
        summary = summarise(batch)
        if self.dry_run:
            return summary
        storing.store_files(self.contents, self.reader, progress)
        with storing.staged(batch, study, progress) as records:
            progress("Saving", 0, 0)
            with transaction.atomic():
                _lock(study)
                if history.stamp(study) != stamp:
                    return None
                records.store()
                for level, of_a_model in batch.former_levels:
                    study.removed_levels.get_or_create(name=level, of_a_model=of_a_model)
                after = {"file": Path(self.reader.label).name, **summary.added}
                after |= {"renamed run": len(batch.renamed)} if batch.renamed else {}
                history.record(study, self.actor, "added a bundle as a batch", name, after=after)
                announce(study_topic(study.pk))
                announce(terms.topic(study.pk))
        storing.store_logs(self.contents, study)
        self._mend_costs(study)
        return summary

    def repair(self, study: Study, warnings: list[str]) -> BundleSummary:
        """For a study that has all of the bundle's runs."""
        contents, fileless = self.contents, _fileless(self.contents)
        uids = [run["uid"] for run in contents.records("runs")]
        revisions = contents.records("revisions")
        with_files = {uids[e["run"] - 1] for e in revisions if e["artifact"] not in fileless}
        without = study.runs.filter(revisions__artifact=absent.DIGEST)
        if with_files.intersection(without.values_list("uid", flat=True)):
            raise BadInput(
                f"{self.reader.label}: the study '{study.slug}' has these runs from a bundle of "
                "results, and cannot take their files. Delete the runs first, or import it as a "
                "new study."
            )
        repaired = storing.repair(contents, self.reader, self.progress, dry_run=self.dry_run)
        if repaired and not self.dry_run:
            faulty = Q(run__study=study, smoke_tests__status=Status.ENVIRONMENT_FAULT)
            for revision in Revision.objects.filter(faulty).distinct():
                retry_smoke(revision, priority=BACKGROUND)
        return BundleSummary({"repaired file": repaired} if repaired else {}, 0, warnings, {}, [])


def _lock(study: Study) -> None:
    if not Study.objects.select_for_update(no_key=True).filter(pk=study.pk).first():
        raise BadInput(f"The study '{study.slug}' has just been deleted.")


def _holds(study: Study, contents: Contents, label: str) -> bool:
    """Whether the study has all that the bundle does. Refuses one that has other work in it."""

    def has_all(part: str, rows: Any, *names: str) -> bool:
        held = set(rows.values_list(*names).iterator())
        return all(
            tuple(record[name] for name in names) in held
            for record in contents.records(part)
            if record.get("action") != "downloaded"
        )

    if (
        study.seed == next(contents.records("study"))["seed"]
        and has_all("tasks", study.tasks, "key")
        and has_all("runs", study.runs, "uid")
        and has_all("gradings", study.gradings, "uid")
        and has_all("history", study.history, "at", "action")
    ):
        return True
    if study.runs.exists() or study.plans.exists():
        raise BadInput(
            f"{label}: the study '{study.slug}' has runs or plans already, and a whole bundle "
            "cannot be merged with them. To add only its runs, name a batch for them (--batch "
            "NAME). Or import it as a new study, under another slug."
        )
    return False


@transaction.atomic
def _write(
    slug: str, records: storing.Staged, label: str, summary: BundleSummary, actor: Person | None
) -> Study | None:
    existing = Study.objects.select_for_update().filter(slug__iexact=slug).first()
    if existing and _holds(existing, records.contents, label):  # Another import came in between.
        return None
    if existing and existing.pk != records.study_id:
        raise BadInput(f"The study '{slug}' has just been made. Try again.")
    study = existing or Study.objects.create(pk=records.study_id, slug=slug)
    replaced = replaced_in(study) if existing else {}
    for part in reversed(storing.INSERTED):
        if part.name in replaced:
            part.rows(study).delete()
    records.store()
    records.store_settings(is_new=not existing)
    before = json.loads(json.dumps(replaced, default=str)) or None
    name = Path(label).name
    history.record(study, actor, "imported a bundle", name, before=before, after=summary.added)
    announce(study_topic(study.pk))
    return study
