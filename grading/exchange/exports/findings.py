"""The rows of the table of findings."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import QuerySet

from benchmark.artifacts.models import Revision
from benchmark.probes.agent_settings import is_model_labelled
from benchmark.probes.models import Finding, Probe, Probing
from benchmark.studies.models import Criterion, Study
from grading.exchange.database import among, plain_rows
from grading.exchange.exports.scope import Record, Scope
from grading.exchange.revisions import revisions_of


def probings(revisions: QuerySet[Revision]) -> QuerySet[Probing]:
    """A lead's trials are in no export."""
    return Probing.objects.filter(revision__in=revisions, trial=False)


def reworded(study: Study) -> dict[int, list[str]]:
    """By probe, the keys of the criteria that have changed under it."""
    pairs = Probe.outdated_for.through.objects.filter(probe__task__study=study)
    found = defaultdict(list)
    for probe, key in pairs.order_by("criterion__position").values_list("probe", "criterion__key"):
        found[probe].append(key)
    return found


def count(scope: Scope) -> int:
    revisions = revisions_of(scope.study).filter(scope.about())
    return Finding.objects.filter(probing__in=probings(revisions)).count()


def findings(scope: Scope) -> Iterator[Record]:
    study = scope.study
    probes = {
        pk: {
            "task": task,
            "probe": scope.text(name),
            "probe_kind": kind,
            "model_labelled": is_model_labelled(kind),
        }
        for pk, task, name, kind in Probe.objects.filter(task__study=study).values_list(
            "pk", "task__key", "name", "kind"
        )
    }
    if not probes:
        return
    criteria = Criterion.objects.filter(task__study=study).values_list("pk", "position", "key")
    places = {pk: (position, key) for pk, position, key in criteria}
    outdated = reworded(study)
    for names in scope.batches():
        batch = probings(revisions_of(study).filter(run__in=among(names)))
        uids = dict(study.gradings.filter(run__in=among(names)).values_list("owner_key", "uid"))
        found = defaultdict(list)
        rows = Finding.objects.filter(probing__in=batch).order_by()
        for pk, criterion, *its_own in plain_rows(
            rows.values_list("probing", "criterion", "result", "why")
        ):
            if criterion in places:
                found[pk].append((*places[criterion], *its_own))
        about = batch.filter(probe__in=among(probes)).values_list(
            *("revision__run", "revision__number", "revision__owner", "probe", "pk"),
            *("version", "mode", "status", "seconds", "cost"),
        )
        for row in sorted(about, key=lambda r: (names[r[0]], r[1], uids.get(r[2], ""), r[3])):
            run, revision, owner, probe, pk, version, mode, status, seconds, cost = row
            shared = {
                "run": names[run],
                "revision": revision,
                "grading": scope.grading(uids.get(owner)),
                **probes[probe],
                "probe_version": version,
                "mode": mode or None,
                "status": status,
                "seconds": seconds,
                "cost": cost,
            }
            for _, key, result, why in sorted(found[pk]):
                said = {"criterion": key, "finding": result, "why": scope.of_an_app(why)}
                yield shared | said | {"reworded": key in outdated[probe]}
