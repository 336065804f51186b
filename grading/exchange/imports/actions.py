"""The import: read everything, report every problem, then write all or nothing."""

from collections.abc import Callable
from pathlib import Path

from django.db import transaction

from benchmark.artifacts.archives import Scratch
from benchmark.artifacts.locations import OnDisk
from benchmark.inputs import BadInput
from benchmark.jobs.notices import announce, study_topic
from benchmark.sandbox.actions import retry_smoke
from benchmark.sandbox.work import BACKGROUND
from benchmark.studies.actions import check_slug, rubric_of
from benchmark.studies.labels import checked_batch, measures_in
from benchmark.studies.models import Run, RunLevel, Study
from benchmark.transcripts.parsing import parse_file
from benchmark.transcripts.reading import read_files
from grading.accounts.models import Person
from grading.exchange import stored_files
from grading.exchange.bundles.detect import is_bundle
from grading.exchange.database import among, refresh_statistics
from grading.exchange.imports import grader_names
from grading.exchange.imports.changes import Changes
from grading.exchange.imports.existing import ExistingStudy, stamp_of, tasks_of
from grading.exchange.imports.follow_up import follow_up_now, queue_follow_up
from grading.exchange.imports.parsed import ParsedImport
from grading.exchange.imports.reading import Sources, parse_sources
from grading.exchange.imports.summary import MOST_LEVELS, MOST_RUNS, Summary, summarise
from grading.exchange.imports.writing import Writing
from grading.exchange.progress import Progress, counted, silent
from grading.scoring import history, imported_gradings, misses, task_changes

# Tries at comparing with the study while others may still write. The last one holds them up.
UNLOCKED_TRIES = 3
MANY_ROWS = 2_000


class Refusal(BadInput):
    """It says how the files were read, since reading them otherwise may be the cure."""

    def __init__(self, parsed: ParsedImport, *problems: str) -> None:
        super().__init__(*problems)
        self.reading = {
            "mappings": parsed.mappings,
            "layout": parsed.layout,
            "graders": parsed.like_graders,
        }


@stored_files.storing_all_or_nothing()
def import_study(
    slug: str,
    sources: Sources,
    scratch: Scratch,
    *,
    actor: Person | None,
    dry_run: bool = False,
    progress: Progress = silent,
    on_written: Callable[[Summary], None] = lambda summary: None,
) -> Summary:
    """Creates or extends the study. `scratch` holds what is unpacked, until this returns.

    `on_written` is called inside the transaction that writes anything but a bundle.
    """
    if summary := _import_if_bundle(slug, sources, actor=actor, dry_run=dry_run, progress=progress):
        _count_again(summary, dry_run)
        return summary
    parsed = _read(slug, sources, scratch, progress)
    for _ in range(UNLOCKED_TRIES):
        progress("Comparing with the study", 0, 0)
        draft = _Draft(slug, parsed)
        if dry_run:
            draft.try_transcripts(progress)
        if dry_run or not draft.summary.added:
            break
        writing = draft.prepare(progress)
        progress("Saving", 0, 0)
        with transaction.atomic():
            if stamp_of(_locked(slug)) == draft.stamp:
                draft.write(writing, sources.names, actor, on_written)
                break
    else:
        with transaction.atomic():
            _locked(slug)
            draft = _Draft(slug, parsed)
            if draft.summary.added:
                draft.write(draft.prepare(silent), sources.names, actor, on_written)
    _count_again(draft.summary, dry_run)
    if draft.study and not dry_run:
        follow_up_now(draft.study, progress)
    return draft.summary


def _count_again(summary: Summary, dry_run: bool) -> None:
    if not dry_run and sum(summary.added.values()) >= MANY_ROWS:
        refresh_statistics()


def _locked(slug: str) -> Study | None:
    # Not its key, or PostgreSQL would hold up every row that refers to the study.
    return Study.objects.select_for_update(no_key=True).filter(slug__iexact=slug).first()


def _read(slug: str, sources: Sources, scratch: Scratch, progress: Progress) -> ParsedImport:
    study = Study.objects.filter(slug__iexact=slug).first()
    parsed = ParsedImport(
        rubrics={key: rubric_of(task) for key, task in tasks_of(study).items()},
        task_of=dict(Run.objects.filter(study__slug__iexact=slug).values_list("name", "task__key")),
        choices=dict(sources.choices),
        same_graders=dict(sources.choices.get(grader_names.CHOICE, {})),
        progress=progress,
    )
    if study:
        parsed.factors = {n.lower() for f in study.factors.all() for n in (f.name, *f.aliases)}
        levels = RunLevel.objects.filter(run__study=study).order_by()
        for run, factor, level in levels.values_list("run__name", "factor__name", "level__name"):
            parsed.levels_of.setdefault(run, {})[factor.lower()] = level
        parsed.measures = set(measures_in(study))
        parsed.graders = set(
            study.gradings.order_by().values_list("grader_name", flat=True).distinct()
        )
    with parsed.noting_problems():
        check_slug(slug)
    with parsed.noting_problems():
        parsed.batch = checked_batch(sources.batch)
    parse_sources(sources, parsed, scratch)
    return parsed


class _Draft:
    """An import compared with the study as it was at `stamp`."""

    def __init__(self, slug: str, parsed: ParsedImport) -> None:
        self._slug, self._parsed = slug, parsed
        self.study = Study.objects.filter(slug__iexact=slug).first()
        self.stamp = stamp_of(self.study)
        self._changes = Changes(parsed, ExistingStudy(self.study))
        if problems := [*parsed.problems, *self._changes.conflicts]:
            raise Refusal(parsed, *dict.fromkeys(problems))
        self.summary = summarise(parsed, self._changes)

    def prepare(self, progress: Progress) -> Writing:
        self._changes.repairs.store()
        with_files = [run for run in self._changes.runs if run.contents.sources]
        for run in counted(with_files, "Storing files", progress):
            run.contents.store_blobs()
            for file in run.contents.transcripts:  # Parsed now, and remembered.
                self._warn_of_damage(run.name, file.name, read_files([file]).damaged_lines)
        return Writing(self._changes)

    def try_transcripts(self, progress: Progress) -> None:
        """Gives the warnings that `prepare` would, and stores nothing."""
        with_some = [run for run in self._changes.runs if run.contents.transcripts]
        for run in counted(with_some, "Reading transcripts", progress):
            for file in run.contents.transcripts:
                found = parse_file(run.contents.sources[file.blob])
                self._warn_of_damage(run.name, file.name, found.damaged_lines)

    def _warn_of_damage(self, run: str, file: str, lines: int) -> None:
        if lines:
            self.summary.warnings.append(
                f"{run}, {file}: damaged lines are skipped: {lines:,}. "
                "Its tokens and cost may be too low or unknown."
            )

    def write(
        self,
        writing: Writing,
        subject: str,
        actor: Person | None,
        on_written: Callable[[Summary], None],
    ) -> None:
        slug, parsed = self._slug, self._parsed
        self.study = study = self.study or Study.objects.create(
            slug=slug, name=parsed.name or slug, description=parsed.description
        )
        for scale, tasks in self._changes.rescaled.items():
            task_changes.give_scale(study, tasks, scale, actor=actor)
        changes, runs = self._changes, writing.write(study)
        queue_follow_up(study, changes, runs)
        changes.probes.write(study, actor)
        changes.findings.write(study, runs)
        if marked := {runs[each.new.run] for each in changes.gradings if each.new.marks}:
            misses.record(study.gradings.filter(imported=True, run__in=among(marked)))
        for slip, name in self._changes.slips.items():
            imported_gradings.merge_graders(study, slip, name, actor=actor)
        for revision in self._changes.repairs.revisions:
            retry_smoke(revision, priority=BACKGROUND)
        history.record(study, actor, "imported", subject, after=self.summary.added)
        on_written(self.summary)
        announce(study_topic(study.pk))


def _import_if_bundle(
    slug: str, sources: Sources, *, actor: Person | None, dry_run: bool, progress: Progress
) -> Summary | None:
    """A bundle has a reader of its own."""
    place = sources.path
    path: Path | None = place.file.location if place and place.file else None
    path = place.path if isinstance(place, OnDisk) else path
    if place is None or path is None or not is_bundle(path):
        return None
    if sources != Sources(place, batch=sources.batch):
        raise BadInput(
            f"{place.label}: this is a bundle, which is imported whole and by itself. "
            "Leave out the other files and choices, and add them afterwards."
        )
    from grading.exchange.bundles.actions import import_bundle  # Late: it loads pydantic.

    found = import_bundle(
        path,
        slug,
        batch=sources.batch,
        actor=actor,
        label=place.label,
        dry_run=dry_run,
        progress=progress,
    )
    factors = [
        {
            "name": name,
            "levels": [{"name": level} for level in levels[:MOST_LEVELS]],
            "more_levels": len(levels[MOST_LEVELS:]),
        }
        for name, levels in found.levels.items()
    ]
    return Summary(
        found.added,
        found.final,
        found.warnings,
        factors=factors,
        runs=[{"name": name} for name in found.runs[:MOST_RUNS]],
        more_runs=len(found.runs[MOST_RUNS:]),
        is_bundle=True,
    )
