"""Which of the study's probes a batch's findings join, and which come with probes of their own."""

from collections.abc import Iterable

from benchmark.probes.models import Probe
from grading.exchange.bundles.values import Record
from grading.scoring.models import Miss

LONGEST_NAME = 60
OUTDATED = 0  # No probe has this version, so its findings count as those of an earlier one.


def same_probe(record: Record, ours: Iterable[Probe]) -> Probe | None:
    """Figures of trust must not mix two probes' findings, so its work has to be the same."""
    name, work = record["name"].lower(), (record["script"], record["agent"])
    alike = [
        each
        for each in ours
        if (each.kind, each.script, each.agent) == (record["kind"], *work)
        and _without_limit(each.agent_settings) == _without_limit(record["agent_settings"])
    ]
    namesakes = [each for each in alike if each.name.lower() == name]
    if not any(work):  # Only the name tells, as it is or as an earlier batch had to number it.
        alike = [each for each in alike if each.name.lower().rstrip("0123456789") == f"{name}-"]
        alike *= record["kind"] != Probe.Kind.OUTSIDE
    return next(iter(namesakes + alike), None)


def _without_limit(settings: Record) -> Record:
    return {name: value for name, value in settings.items() if name != "most_dollars"}


def version_in(probe: Probe, theirs: Record, probing: Record) -> int:
    return probe.version if probing["version"] == theirs["version"] else OUTDATED


def hidden_for_good(probes: Iterable[Probe]) -> set[tuple[int, int]]:
    misses = Miss.objects.filter(probe__in=probes, decision=Miss.Decision.HIDE)
    return set(misses.values_list("probe", "criterion"))
