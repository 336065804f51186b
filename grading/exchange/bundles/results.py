"""A bundle of results: what the report needs, and nothing that an exporter may not read."""

from collections.abc import Iterator
from typing import Any

from django.db import models
from django.db.models import QuerySet

from benchmark.studies.models import Study
from grading.blinding import terms
from grading.exchange.bundles.values import Field, Part, Record

# An allow-list. A part that is not here is empty. Of one that is, numbers, flags, times, ids and
# choices go, and only the text and JSON that is named.
CARRIED = {
    part: names.split()
    for part, names in {
        "study": "name description measure",
        "people": "username",
        "tasks": "key title specification outcomes",
        "criteria": "key title passing failing layer steps depends_on",
        "rating_scales": "key title guidance",
        "factors": "name aliases kept_apart",
        "levels": "name aliases",
        "removed_levels": "name",
        "masking_terms": "text",
        "checks": "key name layers criteria",
        "prices": "model",
        "runs": "name uid agent agent_version excluded_because batch measures",
        "run_levels": "",
        "contradictions": "ran kept_because",
        "usages": "cost_source",
        "plans": "name definition",
        "plan_cells": "agent levels",
        "planned_runs": "",
        "revisions": "grading",
        "accommodations": "name value reason granted_by",
        "smoke_tests": "diagnosis environment accommodations",
        "probes": "name",
        "probings": "",
        "findings": "why",
        "gradings": "uid grader_name could_tell reopened_for",
        "marks": "outcome note reason failed_rounds passed_rounds",
        "misses": "",
        "ratings": "",
        "corrections": "message",
        "launches": "grading diagnosis environment accommodations mappings",
        "calibrations": "",
        "decisions": "outcome reason among",
        "history": "actor action subject before after reason",
    }.items()
}
# The history has the details that `adapted` takes from the entries. No figure needs the evidence.
TABLES_LEFT_OUT = {"history", "evidence"}
NO_PROMPT = "A bundle of results has no prompts."


def rows(part: Part, study: Study) -> QuerySet[Any]:
    if part.name not in CARRIED:
        return part.model._base_manager.none()
    # With no run left to make, a plan that has lost its prompts can never call an agent.
    return part.rows(study).exclude(run=None) if part.name == "planned_runs" else part.rows(study)


def carries(part: Part, field: Field) -> bool:
    column = field.column
    is_free = isinstance(column, models.CharField | models.TextField | models.JSONField)
    return not is_free or bool(column.choices) or field.name in CARRIED.get(part.name, ())


def adapted(part: str, record: Record) -> Record:
    """So that the study makes sense without its files."""
    match part, record:
        case "usages", _:
            record["from_transcripts"] = False  # Or the next recount would find nothing.
        case "plans", {"definition": definition}:
            bare = {"settings": {}, "prompt": NO_PROMPT}
            factors = [
                factor | {"levels": [level | bare for level in factor["levels"]]}
                for factor in definition["factors"]
            ]
            record["definition"] = definition | bare | {"factors": factors}
        case "plan_cells", _:
            record["settings"] = {}
        case "gradings", _:
            record["debrief_due"] = False
            if record["state"] == "open" and not record["submitted_at"]:
                record["state"], record["place"] = "abandoned", None
        case "history", {"grading": None}:  # It quotes prompts, settings, recipes and faults.
            record |= {"before": None, "after": None, "reason": ""}
    return record


def names_to_hide(study: Study) -> list[str]:
    """Models that only transcripts and agent settings name. Blinded tables must still mask them."""
    sources = terms.Source.SETTINGS, terms.Source.TRANSCRIPT
    return [term.text for term in terms.terms_of(study.pk) if term.source in sources]


def as_removed_levels(names: list[str], after: int) -> Iterator[Record]:
    for number, name in enumerate(names, after + 1):
        yield {"id": number, "name": name[: terms.LONGEST], "of_a_model": True}
