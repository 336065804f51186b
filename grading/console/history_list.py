"""A study's whole history, searched and filtered."""

import json

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from benchmark.studies.models import Study
from grading.scoring.models import HistoryEntry

NOBODY = "(none)"  # As a filter, a command or a job. No username has brackets.
MOST_WORDS = 8
_SEARCHED = ("actor", "action", "subject", "reason", "grading__run__name", "grading__code")


def entries_of(
    study: Study, *, search: str = "", actor: str = "", action: str = ""
) -> QuerySet[HistoryEntry]:
    """The newest first. An entry must hold every word of the search, in any of its parts."""
    entries = study.history.select_related("grading__run").order_by("-pk")
    if actor:
        entries = entries.filter(actor="" if actor == NOBODY else actor)
    if action:
        entries = entries.filter(action=action)
    entries = entries.alias(old=Cast("before", TextField()), new=Cast("after", TextField()))
    for word in search.split()[:MOST_WORDS]:
        found = Q(*((f"{field}__icontains", word) for field in _SEARCHED), _connector=Q.OR)
        # SQLite keeps JSON with its escapes, and PostgreSQL with few of them.
        for spelling in {json.dumps(word, ensure_ascii=each)[1:-1] for each in (True, False)}:
            found |= Q(old__icontains=spelling) | Q(new__icontains=spelling)
        entries = entries.filter(found)
    return entries


def choices_of(study: Study) -> tuple[list[str], list[str]]:
    """The people and the actions that occur."""
    pairs = study.history.order_by().values_list("actor", "action").distinct()
    actors = {actor for actor, _ in pairs if actor}
    return sorted(actors, key=str.casefold), sorted({action for _, action in pairs})
