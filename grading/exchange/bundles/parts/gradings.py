"""The parts about what people did: gradings, disputes and the history."""

from collections.abc import Callable

from django.db.models import Q

from benchmark.sandbox.models import Launch
from benchmark.studies.models import Study
from grading.accounts.models import Seal
from grading.exchange.bundles.parts.links import (
    ATTEMPT,
    CONDITIONS,
    CRITERION,
    FACTOR,
    GRADING,
    LEVEL,
    MARK,
    PERSON,
    REVISION,
    ROUNDS,
    RUN,
    TEXTS,
    UID,
    revised,
)
from grading.exchange.bundles.values import FILE, Choices, Id, Json, Owner, Part, one_of, whole
from grading.scoring import models as scoring
from grading.scoring.disputes.models import Adjudication, Decision
from grading.scoring.evidence import EVIDENCE_TYPES
from grading.scoring.notes import IMAGE_SIGNATURES


def _graded(path: str) -> Callable[[Study], Q]:
    """Leaves out a lead's previews."""
    return lambda study: Q(**{f"{path}__in": study.gradings.values("pk")})


HISTORY = Part(
    "history",
    scoring.HistoryEntry,
    "study",
    "at actor action subject before after reason",
    grading=GRADING,
)

PARTS = [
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
        lambda study: revised(study) & Q(owner__in=study.gradings.values("owner_key")),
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
