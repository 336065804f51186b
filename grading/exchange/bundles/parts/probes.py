"""The parts about probes and what they found."""

from collections.abc import Callable

from django.db.models import Q

from benchmark.probes.models import UNFINISHED, Finding, FindingEvidence, Probe, Probing
from benchmark.studies.models import Study
from grading.exchange.bundles.parts.links import CRITERION, OBJECT, REVISION, TASK, revised
from grading.exchange.bundles.values import FILE, Id, Part, one_of
from grading.scoring.evidence import EVIDENCE_TYPES


def _probed(path: str) -> Callable[[Study], Q]:
    """Leaves out a lead's trials, and work that is under way."""
    finished = Probing.objects.filter(trial=False).exclude(status__in=UNFINISHED)
    return lambda study: Q(**{f"{path}__in": finished.filter(revised(study)).values("pk")})


PARTS = [
    Part(
        "probes",
        Probe,
        "task__study",
        "name kind script agent most_seconds most_cost spent shown paused version changed_at",
        task=TASK,
        agent_settings=OBJECT,
        outdated_for=CRITERION,
    ),
    Part(
        "probings",
        Probing,
        _probed("pk"),
        "version mode fault log seconds cost finished_at",
        probe=Id("probes"),
        revision=REVISION,
        status=one_of(*(each for each in Probing.Status if each not in UNFINISHED)),
    ),
    Part(
        "findings",
        Finding,
        _probed("probing"),
        "result why",
        probing=Id("probings"),
        criterion=CRITERION,
    ),
    Part(
        "finding_evidence",
        FindingEvidence,
        _probed("finding__probing"),
        "pane kind text",
        finding=Id("findings"),
        file=FILE,
        content_type=one_of("", *EVIDENCE_TYPES),
        sources={"file": "blob"},
    ),
]
