"""What a bundle would add to a study, and what in that study would give way."""

from dataclasses import dataclass
from typing import Any

from benchmark.studies.models import Study
from benchmark.wording import some
from grading.accounts.people import person_named
from grading.exchange.bundles import parts, storing
from grading.exchange.bundles.checking import Contents

COUNTED = {
    "tasks": "task",
    "factors": "factor",
    "runs": "run",
    "revisions": "revision",
    "transcripts": "transcript",
    "gradings": "grading",
    "marks": "mark",
    "ratings": "rating",
    "corrections": "correction",
    "screenshots": "screenshot",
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


def summarise(contents: Contents, study: Study | None) -> BundleSummary:
    counts, warnings = contents.counts, list(contents.incoming.warnings)
    if study and (replaced := replaced_in(study)):
        names = ", ".join(name.replace("_", " ") for name in replaced)
        warnings.append(f"The study's {names} give way to the bundle's. The history keeps them.")
    if people := [each["username"] for each in contents.records("people")]:
        warnings.append(f"A bundle gives nobody a role. To go on grading, invite {some(people)}.")
    if known := [name for name in people if person_named(name)]:
        warnings.append(f"Work by {some(known)} goes to the people who have those names here.")
    tested = {each["revision"] for each in contents.records("smoke_tests")}
    revisions = enumerate(contents.records("revisions"), 1)
    if untested := sum(not (each["grading"] or n in tested) for n, each in revisions):
        warnings.append(
            f"Runs with no smoke result: {untested:,}. A bundle starts no builds; "
            "`firsttry smoke` does."
        )
    factors = [each["name"] for each in contents.records("factors")]
    levels: dict[str, list[str]] = {name: [] for name in factors}
    for level in contents.records("levels"):
        levels[factors[level["factor"] - 1]].append(level["name"])
    added = {word: counts[part] for part, word in COUNTED.items() if counts[part]}
    return BundleSummary(
        added=added or {"study": 1},
        final=sum(run["final"] for run in contents.records("runs")),
        warnings=warnings,
        levels=levels,
        runs=[run["name"] for run in contents.records("runs")],
    )
