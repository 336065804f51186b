"""What several parts have in common: ids, types of value, and which revisions travel."""

from typing import Any

from django.db.models import Q
from pydantic import StrictInt

from benchmark.studies.models import Study
from grading.exchange.bundles.values import Id, Json, Text
from grading.exchange.revisions import revisions_of

TASK, CRITERION, RUN = Id("tasks"), Id("criteria"), Id("runs")
FACTOR, LEVEL, PLAN = Id("factors"), Id("levels"), Id("plans")
PERSON, GRADING, MARK, REVISION = Id("people"), Id("gradings"), Id("marks"), Id("revisions")
TEXTS, OBJECT, ROUNDS = Json(list[str]), Json(dict), Json(list[StrictInt])
PAIRS = Json(list[tuple[str, str]])
UID = Text(pattern="[0-9a-z]{1,16}")
ATTEMPT = "mode diagnosis telling_lines contained port http_status"
CONDITIONS: dict[str, Any] = {"environment": OBJECT, "terms": OBJECT, "accommodations": TEXTS}


def revised(study: Study) -> Q:
    return Q(revision__in=revisions_of(study))
