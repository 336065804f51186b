"""The bundle format: its parts, their fields, and what it leaves out.

This is a promise. Any change to what is written raises VERSION, and brings a step in `UPGRADES`
unless older records mean the same with the model's default for what they lack.
"""

from collections.abc import Callable
from typing import Any

from django.db.models import Q
from pydantic import StrictFloat, StrictInt

from benchmark.agents.models import Sent
from benchmark.artifacts.models import Artifact, Revision
from benchmark.contradictions.models import Contradiction
from benchmark.plans import models as plans
from benchmark.plans.design import Definition
from benchmark.probes.models import UNFINISHED, Finding, FindingEvidence, Picture, Probe, Probing
from benchmark.sandbox.build.task_recipes import by_runtime
from benchmark.sandbox.limits import check_limits
from benchmark.sandbox.models import FAILED, UNDER_WAY, Accommodation, Launch, SmokeTest, Status
from benchmark.sandbox.task_services import check_services
from benchmark.studies import models as studies
from benchmark.studies import scales
from benchmark.studies.labels import checked_measures
from benchmark.studies.models import Study
from benchmark.transcripts.models import Price, Transcript
from grading.accounts.models import Person, Seal
from grading.blinding import models as blinding
from grading.exchange import run_fields
from grading.exchange.bundles.artifacts import RemovedPaths
from grading.exchange.bundles.outcomes import check_scale
from grading.exchange.bundles.values import (
    FILE,
    Choices,
    Id,
    Json,
    Owner,
    Part,
    Record,
    Text,
    one_of,
    whole,
)
from grading.reports.checks.models import Check
from grading.scoring import models as scoring
from grading.scoring.disputes.models import Adjudication, Decision
from grading.scoring.evidence import EVIDENCE_TYPES
from grading.scoring.notes import IMAGE_SIGNATURES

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

TASK, CRITERION, RUN = Id("tasks"), Id("criteria"), Id("runs")
FACTOR, LEVEL, PLAN = Id("factors"), Id("levels"), Id("plans")
PERSON, GRADING, MARK, REVISION = Id("people"), Id("gradings"), Id("marks"), Id("revisions")
TEXTS, OBJECT, ROUNDS = Json(list[str]), Json(dict), Json(list[StrictInt])
PAIRS = Json(list[tuple[str, str]])
UID = Text(pattern="[0-9a-z]{1,16}")
ATTEMPT = "mode diagnosis telling_lines contained port http_status"
CONDITIONS: dict[str, Any] = {"environment": OBJECT, "terms": OBJECT, "accommodations": TEXTS}
_RUN_SCALARS = [field.name for field in run_fields.FIELDS if field.shape in (str, bool, int)]
_RUN_OBJECTS: dict[str, Any] = {
    name: OBJECT for name in run_fields.BY_NAME if name not in _RUN_SCALARS
} | {"measures": Json(dict[str, StrictFloat], checked_measures)}


def _graded(path: str) -> Callable[[Study], Q]:
    """Leaves out a lead's previews."""
    return lambda study: Q(**{f"{path}__in": study.gradings.values("pk")})


def _owned(study: Study) -> Q:
    return Q(run__study=study) & (Q(owner="") | Q(owner__in=study.gradings.values("owner_key")))


def _named(study: Study) -> Q:
    return (
        Q(pk__in=study.gradings.values("grader"))
        | Q(pk__in=study.seals.values("person"))
        | Q(pk__in=Adjudication.objects.filter(run__study=study).values("adjudicator"))
        | Q(pk__in=Decision.objects.filter(run__study=study).values("adjudicator"))
    )


def _revised(study: Study) -> Q:
    return Q(revision__in=Revision.objects.filter(_owned(study)))


def _probed(path: str) -> Callable[[Study], Q]:
    """Leaves out a lead's trials, and work that is under way."""
    finished = Probing.objects.filter(trial=False).exclude(status__in=UNFINISHED)
    return lambda study: Q(**{f"{path}__in": finished.filter(_revised(study)).values("pk")})


STUDY = Part(
    "study",
    Study,
    "pk",
    "name description simulated measure route graders_per_run double_percent "
    "second_graders_correct claim_hours show_agent_reply records_evidence outbound_network "
    "withheld_percent deleted_graded_runs seed created_at",
    guess_factor=FACTOR,
)
PEOPLE = Part("people", Person, _named, "username")
# Its records have `files`, and the smoke tests' have `log`. Neither is in the database.
ARTIFACTS = Part(
    "artifacts", Artifact, lambda s: Q(pk__in=Revision.objects.filter(_owned(s)).values("artifact"))
)
SMOKE_TESTS = Part(
    "smoke_tests",
    SmokeTest,
    lambda study: _revised(study) & ~Q(status__in=UNDER_WAY),
    f"{ATTEMPT} headline finished_at",
    revision=REVISION,
    status=one_of(Status.READY, *FAILED),
    **CONDITIONS,
)
HISTORY = Part(
    "history",
    scoring.HistoryEntry,
    "study",
    "at actor action subject before after reason",
    grading=GRADING,
)

PARTS = [
    STUDY,
    PEOPLE,
    Part(
        "tasks",
        studies.Task,
        "study",
        "key title specification",
        outcomes=Json(list[dict], check_scale),  # type: ignore[type-arg]
        recipe=Json(dict, by_runtime),
        services=Json(list, check_services),
        limits=Json(dict, check_limits),
    ),
    Part(
        "criteria",
        studies.Criterion,
        "task__study",
        "key position title passing failing layer weight mode panes retired_at",
        task=TASK,
        steps=TEXTS,
        depends_on=TEXTS,
    ),
    Part(
        "rating_scales",
        studies.RatingScale,
        "task__study",
        "key position title guidance",
        task=TASK,
    ),
    Part("factors", studies.Factor, "study", "name", aliases=TEXTS, kept_apart=PAIRS),
    Part("levels", studies.Level, "factor__study", "name", factor=FACTOR, aliases=TEXTS),
    Part("removed_levels", blinding.RemovedLevel, "study", "name of_a_model"),
    Part("masking_terms", blinding.TermChoice, "study", "text exempt"),
    Part("released_documents", blinding.ReleasedDocument, "study", "digest"),
    Part("checks", Check, "study", "key name", layers=TEXTS, criteria=TEXTS),
    Part("prices", Price, "study", "model input output cache_read cache_write"),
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
        _owned,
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
        _owned,
        "name size created_at",
        run=RUN,
        grading=Owner(),
        file=FILE,
        sources={"grading": "owner", "file": "blob"},
    ),
    Part(
        "sent",
        Sent,
        _owned,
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
        lambda study: _revised(study) & Q(fault=""),
        "mode tested_at",
        revision=REVISION,
        desktop=FILE,
        phone=FILE,
        thumbnail=FILE,
        lacks=TEXTS,
    ),
    Part(
        "probes",
        Probe,
        "task__study",
        "name kind script agent most_seconds most_cost spent shown paused version changed_at",
        task=TASK,
        agent_settings=OBJECT,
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
    Part(
        "gradings",
        scoring.Grading,
        _graded("pk"),
        "grader_name place state first_delivery_only imported blind handled_identifying_material "
        "findings could_tell debrief_due round created_at active_at submitted_at",
        run=RUN,
        grader=PERSON,
        revision=REVISION,
        guessed_factor=FACTOR,
        guess=LEVEL,
        uid=UID,
        kind=one_of("regular", "repeat", "calibration"),
        reopened_for=TEXTS,
    ),
    Part(
        "marks",
        scoring.Mark,
        _graded("grading"),
        "outcome note reason worked_in_the_end regression mode finding_shown updated_at",
        grading=GRADING,
        criterion=CRITERION,
        blocked_by=CRITERION,
        revision=REVISION,
        failed_rounds=ROUNDS,
        passed_rounds=ROUNDS,
    ),
    Part(
        "screenshots",
        scoring.Screenshot,
        _graded("mark__grading"),
        "created_at",
        mark=MARK,
        file=FILE,
        content_type=one_of(*IMAGE_SIGNATURES.values()),
        sources={"file": "blob"},
    ),
    Part(
        "evidence",
        scoring.Evidence,
        _graded("grading"),
        "round revision pane kind text at",
        grading=GRADING,
        criterion=CRITERION,
        file=FILE,
        content_type=one_of("", *EVIDENCE_TYPES),
        sources={"file": "blob"},
    ),
    Part(
        "misses",
        scoring.Miss,
        "probe__task__study",
        "revision decision created_at",
        probe=Id("probes"),
        criterion=CRITERION,
        grading=GRADING,
    ),
    Part(
        "ratings",
        scoring.Rating,
        _graded("grading"),
        grading=GRADING,
        scale=Id("rating_scales"),
        value=whole(1, 5),
    ),
    Part(
        "corrections",
        scoring.Correction,
        _graded("grading"),
        "number message unmasked state route round reply fault taken_up_by created_at queued_at "
        "sent_at answered_at",
        grading=GRADING,
        criteria=CRITERION,
        from_revision=REVISION,
        to_revision=REVISION,
        transcripts=Id("transcripts"),
        usage=Id("usages"),
        sources={"from_revision": "asked_of", "to_revision": "result"},
    ),
    Part(
        "launches",
        Launch,
        lambda study: _revised(study) & Q(owner__in=study.gradings.values("owner_key")),
        f"{ATTEMPT} status starts created_at released_at",
        grading=Owner(),
        revision=REVISION,
        mappings=TEXTS,
        sources={"grading": "owner"},
        **CONDITIONS,
    ),
    Part("calibrations", scoring.Calibration, "run__study", run=RUN, known=GRADING),
    Part("repeats", scoring.Repeat, "of__study", "due_at", of=GRADING),
    Part(
        "adjudications",
        Adjudication,
        "run__study",
        "opened_at",
        run=RUN,
        adjudicator=PERSON,
        revision=REVISION,
        reasons=Json(dict[str, str]),
    ),
    Part(
        "decisions",
        Decision,
        "run__study",
        "outcome blocked blind reason at",
        run=RUN,
        criterion=CRITERION,
        mark=MARK,
        adjudicator=PERSON,
        among=Choices(),
    ),
    Part("seals", Seal, "study", "created_at broken_at", person=PERSON),
    HISTORY,
]


# What a bundle does not carry, and why. A test holds every model and field to this or `PARTS`.
# Name a model, a model's field, or a whole app. A field that is left out gets its default.
_REASONS = {
    "Access belongs to an installation, and a bundle must not be able to give any": [
        *("auth", "axes", "sessions", "grading.Membership", "grading.SignInLink"),
        *("grading.Person.password", "grading.Person.is_owner", "grading.Person.last_login"),
        "grading.Person.created_at",
        "grading.ApiToken",
    ],
    "It opens pages or names containers, so it is made anew": [
        *("grading.Grading.code", "grading.Grading.owner_key"),
        *("grading.Adjudication.code", "grading.Adjudication.owner_key"),
        *("benchmark.SmokeTest.key", "benchmark.Launch.key", "benchmark.Probing.key"),
    ],
    "It is worked out again from what is carried": [
        *("contenttypes", "grading.NamedModels", "grading.Scan"),
        *("grading.Lineup", "grading.Cell", "grading.Ticket", "grading.WithheldShare"),
        *("benchmark.Artifact.file_count", "benchmark.Artifact.size"),
    ],
    "It is the state of work on one machine": [
        *("benchmark.Job", "benchmark.Build", "grading.Pane", "grading.Visit"),
        *(
            f"benchmark.{model}.{name}"
            for model in ("Launch", "SmokeTest")
            for name in ("build", "faults", "priority", "turn")
        ),
        *("benchmark.Launch.addresses", "benchmark.Launch.renewal", "benchmark.Launch.used_at"),
        *("benchmark.Plan.faults_in_a_row", "benchmark.Cell.rehearsal"),
        *("benchmark.Worker", "grading.Upload", "grading.PreparedExport"),
        *("benchmark.Launch.worker", "benchmark.Launch.via", "benchmark.Launch.lost_data"),
        *("benchmark.SmokeTest.worker", "benchmark.Picture.fault"),
        *(
            f"benchmark.Probing.{name}"
            for name in ("trial", "trial_script", "criteria_done", "turn")
        ),
    ],
    "It only tells an open tab that it is stale, or that a write has arrived": [
        *("grading.Mark.version", "grading.Correction.version", "grading.Grading.write_keys"),
        "grading.Evidence.key",
    ],
    "It only bounds what one installation's graders can store": ["grading.Evidence.size"],
    "It is about what an installation's leads have seen": ["benchmark.Study.checklist_done"],
    "It only lets a grader undo their last step": ["grading.Mark.undo"],
    "It is about no one study": ["grading.Deletion"],
    "Whoever imports the bundle chooses it": ["benchmark.Study.slug"],
}
NOT_BUNDLED = {name: reason for reason, names in _REASONS.items() for name in names}
