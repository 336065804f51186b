"""The parts about probes and what they found."""

from collections.abc import Callable
from typing import Annotated

import pydantic
from django.db.models import Q

from benchmark.probes.findings import LONGEST_WHY
from benchmark.probes.models import (
    LAST_STATUS,
    UNFINISHED,
    Finding,
    FindingEvidence,
    Probe,
    Probing,
)
from benchmark.studies.models import Study
from benchmark.studies.rubric import PROBE_SECONDS
from grading.exchange.bundles.parts.links import CRITERION, OBJECT, REVISION, TASK, revised
from grading.exchange.bundles.values import FILE, Id, Part, Text, Value, one_of, whole
from grading.scoring.evidence import EVIDENCE_TYPES

AMOUNT = Value(
    Annotated[pydantic.StrictFloat, pydantic.Field(ge=0, le=1e9)],
    "number",
    "a number from 0 to 1,000,000,000",
)
STATUS = one_of(*(each for each in Probing.Status if each not in UNFINISHED))
STATUS.expression = LAST_STATUS


def _probed(path: str) -> Callable[[Study], Q]:
    """Leaves out a lead's trials, and work that has yet to come to anything."""
    carried = Probing.objects.filter(trial=False).exclude(status__in=UNFINISHED, finished_at=None)
    return lambda study: Q(**{f"{path}__in": carried.filter(revised(study)).values("pk")})


PARTS = [
    Part(
        "probes",
        Probe,
        "task__study",
        "name kind script agent most_seconds most_cost spent shown paused version changed_at",
        task=TASK,
        name=Text(pattern="[-A-Za-z0-9_]{1,60}"),
        most_seconds=whole(1, PROBE_SECONDS[-1]),
        most_cost=AMOUNT,
        spent=AMOUNT,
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
        seconds=AMOUNT,
        cost=AMOUNT,
        status=STATUS,
    ),
    Part(
        "findings",
        Finding,
        _probed("probing"),
        "result",
        probing=Id("probings"),
        criterion=CRITERION,
        why=Text(2 * LONGEST_WHY),
    ),
    Part(
        "finding_evidence",
        FindingEvidence,
        _probed("finding__probing"),
        "pane kind text",
        finding=Id("findings"),
        pane=whole(0, 2),
        file=FILE,
        content_type=one_of("", *EVIDENCE_TYPES),
        sources={"file": "blob"},
    ),
]
