"""The parts about runs: how they were planned, what they delivered, and whether it started."""

from typing import Any

from django.db.models import Q
from pydantic import StrictFloat

from benchmark.agents.models import Sent
from benchmark.artifacts.models import Artifact, Revision
from benchmark.contradictions.models import Contradiction
from benchmark.plans import models as plans
from benchmark.plans.design import Definition
from benchmark.probes.models import Picture
from benchmark.sandbox.models import FAILED, UNDER_WAY, Accommodation, SmokeTest, Status
from benchmark.studies import models as studies
from benchmark.studies.labels import checked_measures
from benchmark.transcripts.models import Transcript
from grading.exchange import run_fields
from grading.exchange.bundles.artifacts import RemovedPaths
from grading.exchange.bundles.parts.links import (
    ATTEMPT,
    CONDITIONS,
    FACTOR,
    LEVEL,
    OBJECT,
    PAIRS,
    PLAN,
    REVISION,
    RUN,
    TASK,
    TEXTS,
    UID,
    revised,
)
from grading.exchange.bundles.values import FILE, Id, Json, Owner, Part, one_of
from grading.exchange.revisions import owned, revisions_of

_RUN_SCALARS = [field.name for field in run_fields.FIELDS if field.shape in (str, bool, int)]
_RUN_OBJECTS: dict[str, Any] = {
    name: OBJECT for name in run_fields.BY_NAME if name not in _RUN_SCALARS
} | {"measures": Json(dict[str, StrictFloat], checked_measures)}


# Its records have `files`, and the smoke tests' have `log`. Neither is in the database.
ARTIFACTS = Part("artifacts", Artifact, lambda s: Q(pk__in=revisions_of(s).values("artifact")))
SMOKE_TESTS = Part(
    "smoke_tests",
    SmokeTest,
    lambda study: revised(study) & ~Q(status__in=UNDER_WAY),
    f"{ATTEMPT} headline finished_at",
    revision=REVISION,
    status=one_of(Status.READY, *FAILED),
    **CONDITIONS,
)

PARTS = [
    Part(
        "runs",
        studies.Run,
        "study",
        f"name {' '.join(_RUN_SCALARS)} created_at",
        task=TASK,
        uid=UID,
        **_RUN_OBJECTS,
    ),
    Part("run_levels", studies.RunLevel, "run__study", run=RUN, factor=FACTOR, level=LEVEL),
    Part(
        "contradictions",
        Contradiction,
        "run__study",
        "ran source kept_because",
        run=RUN,
        level=LEVEL,
    ),
    Part(
        "usages",
        studies.Usage,
        "run__study",
        "scope cost input_tokens output_tokens cache_read_tokens cache_write_tokens cost_source "
        "cost_at_least from_transcripts",
        run=RUN,
    ),
    Part(
        "plans",
        plans.Plan,
        "study",
        "name source state stopped_because concurrency max_cost unknown_cost created_at",
        task=TASK,
        definition=Json(dict, Definition.from_stored),
    ),
    Part(
        "plan_cells",
        plans.Cell,
        "plan__study",
        "number agent prompt",
        plan=PLAN,
        levels=PAIRS,
        settings=OBJECT,
    ),
    Part(
        "planned_runs",
        plans.PlannedRun,
        "plan__study",
        "position replicate state faults fault",
        plan=PLAN,
        cell=Id("plan_cells"),
        run=RUN,
    ),
    Part(
        "plan_attempts",
        plans.Attempt,
        lambda study: Q(planned__plan__study=study) & ~Q(started_at=None, ended_at=None),
        "allowance cost delivered started_at ended_at",
        planned_run=Id("planned_runs"),
        sources={"planned_run": "planned"},
    ),
    ARTIFACTS,
    Part(
        "revisions",
        Revision,
        owned,
        "number created_at",
        run=RUN,
        artifact=Id("artifacts"),
        grading=Owner(),
        parent=REVISION,
        removed=RemovedPaths(),
        sources={"grading": "owner"},
    ),
    Part(
        "transcripts",
        Transcript,
        owned,
        "name size created_at",
        run=RUN,
        grading=Owner(),
        file=FILE,
        sources={"grading": "owner", "file": "blob"},
    ),
    Part(
        "sent",
        Sent,
        owned,
        "turn model effort calls main",
        run=RUN,
        grading=Owner(),
        tools=TEXTS,
        sources={"grading": "owner"},
    ),
    Part(
        "accommodations",
        Accommodation,
        "study",
        "kind name value reason granted_by granted_at withdrawn_at",
        task=TASK,
        run=RUN,
    ),
    SMOKE_TESTS,
    Part(
        "pictures",
        Picture,
        lambda study: revised(study) & Q(fault=""),
        "mode tested_at",
        revision=REVISION,
        desktop=FILE,
        phone=FILE,
        thumbnail=FILE,
        lacks=TEXTS,
    ),
]
