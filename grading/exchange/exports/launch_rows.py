"""The rows that say under what conditions the apps were run."""

from collections.abc import Iterator
from itertools import chain

from django.db.models import QuerySet

from benchmark.sandbox.models import Launch, SmokeTest
from benchmark.studies.models import Study
from grading.exchange.exports.rows import BATCH, Lens, Record


def attempts(study: Study) -> tuple[QuerySet[SmokeTest], QuerySet[Launch]]:
    """Smoke tests, and the launches that graders were given."""
    return (
        SmokeTest.objects.filter(revision__run__study=study),
        Launch.objects.filter(owner__in=study.gradings.values("owner_key")),
    )


def launches(lens: Lens) -> Iterator[Record]:
    gradings = dict(lens.study.gradings.values_list("owner_key", "pk"))
    tests, used = attempts(lens.study)
    # By key, which is random: the order of ids would give a blinded table's runs away.
    order = "key" if lens.blinded else "pk"
    for each in chain[SmokeTest | Launch](
        tests.select_related("revision__run").order_by(order).iterator(BATCH),
        used.select_related("revision__run").order_by(order).iterator(BATCH),
    ):
        launch = each if isinstance(each, Launch) else None
        revision, environment = each.revision, each.environment
        yield {
            "run": lens.run(revision.run_id, revision.run.name),
            "purpose": "grading" if launch else "smoke test",
            "grading": lens.grading(gradings.get(launch.owner if launch else revision.owner)),
            "revision": revision.number,
            "mode": each.mode,
            "status": each.status,
            "diagnosis": lens.text(each.diagnosis),
            "port": each.port,
            "contained": each.contained,
            "engine": environment.get("engine"),
            "platform": environment.get("platform"),
            "base_images": lens.json(environment.get("base_images")),
            "limits": lens.json(environment.get("limits")),
            "outbound_network": environment.get("outbound_network"),
            "recipe": lens.json(environment.get("recipe")),
            "accommodations": lens.json(each.accommodations or None),
            "mappings": lens.json(launch.mappings or None) if launch else None,
        }


def accommodations(lens: Lens) -> Iterator[Record]:
    for each in lens.study.accommodations.select_related("task", "run"):
        yield {
            "kind": each.kind,
            "run": each.run and lens.run(each.run.pk, each.run.name),
            "task": each.task and each.task.key,
            "name": lens.text(each.name),
            "value": lens.text(each.value),
            "reason": lens.text(each.reason),
            "granted_by": each.granted_by,
            "granted_at": each.granted_at,
            "withdrawn_at": each.withdrawn_at,
        }
