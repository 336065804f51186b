"""The parts that set a study up: its settings, people, rubrics, factors and prices."""

from django.db.models import Q

from benchmark.sandbox.build.task_recipes import by_runtime
from benchmark.sandbox.limits import check_limits
from benchmark.sandbox.task_services import check_services
from benchmark.studies import models as studies
from benchmark.studies.models import Study
from benchmark.transcripts.models import Price
from grading.accounts.models import Person
from grading.blinding import models as blinding
from grading.exchange.bundles.outcomes import check_scale
from grading.exchange.bundles.parts.links import FACTOR, PAIRS, TASK, TEXTS
from grading.exchange.bundles.values import Json, Part, whole
from grading.reports.checks.models import Check
from grading.scoring.disputes.models import Adjudication, Decision


def _named(study: Study) -> Q:
    return (
        Q(pk__in=study.gradings.values("grader"))
        | Q(pk__in=study.seals.values("person"))
        | Q(pk__in=Adjudication.objects.filter(run__study=study).values("adjudicator"))
        | Q(pk__in=Decision.objects.filter(run__study=study).values("adjudicator"))
    )


STUDY = Part(
    "study",
    Study,
    "pk",
    "name description simulated measure route graders_per_run double_percent "
    "second_graders_correct claim_hours show_agent_reply records_evidence outbound_network "
    "withheld_percent deleted_graded_runs seed created_at",
    guess_factor=FACTOR,
    withheld_percent=whole(0, 100),
)
PEOPLE = Part("people", Person, _named, "username")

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
]
