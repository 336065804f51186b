"""The bundle format: its version, and its parts in the order in which they are stored.

This is a promise. Any change to what is written raises VERSION, and brings a step in `UPGRADES`
unless older records mean the same with the model's default for what they lack.
"""

from collections.abc import Callable

from benchmark.studies import scales
from grading.exchange import run_fields
from grading.exchange.bundles.parts import gradings, probes, runs, study
from grading.exchange.bundles.values import Record

FORMAT = "firsttry-bundle"
LACKS = "secrets-removed.json"
VERSION = max(2, *(field.since_bundle_version for field in run_fields.FIELDS))


def _points_as_outcomes(part: str, record: Record) -> Record:
    if part == "tasks":
        record["outcomes"] = [
            each | {"points": record.pop(f"{scales.field_name(each['key'])}_points", None)}
            for each in scales.DEFAULT.stored()
        ]
    return record


# By version: what turns one of its records, given its part's name, into one of the next version.
UPGRADES: dict[int, Callable[[str, Record], Record]] = {1: _points_as_outcomes}

PARTS = [*study.PARTS, *runs.PARTS, *probes.PARTS, *gradings.PARTS]
# These are read or stored in ways of their own.
STUDY, PEOPLE, HISTORY = study.STUDY, study.PEOPLE, gradings.HISTORY
ARTIFACTS, SMOKE_TESTS = runs.ARTIFACTS, runs.SMOKE_TESTS
