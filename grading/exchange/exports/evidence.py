"""The rows of the table of evidence."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Q, QuerySet

from grading.exchange.exports.rows import batches
from grading.exchange.exports.scope import Record, Scope
from grading.scoring.models import Evidence, Grading

GRADINGS_AT_ONCE = 50  # Each may have thousands of rows.


def _shown(scope: Scope) -> QuerySet[Evidence]:
    """No mask reaches into a picture."""
    found = Evidence.objects.all()
    return found.exclude(kind=Evidence.Kind.PICTURE) if scope.blinded else found


def count(scope: Scope) -> int:
    return _shown(scope).filter(grading__in=Grading.objects.filter(scope.about())).count()


def evidence(scope: Scope) -> Iterator[Record]:
    rows = _shown(scope).order_by("criterion__position", "at", "pk")
    fields = ("grading", "criterion__key", "kind", "text", "round", "revision", "pane", "at")
    for batch in batches(scope, Q()):
        ids = list(batch)
        for start in range(0, len(ids), GRADINGS_AT_ONCE):
            some, found = ids[start : start + GRADINGS_AT_ONCE], defaultdict(list)
            for row in rows.filter(grading__in=some).values(*fields, "blob", "content_type"):
                found[row.pop("grading")].append(row)
            for pk in some:
                for row in found[pk]:
                    yield {
                        **batch[pk].fields,
                        **row,
                        "criterion": row["criterion__key"],
                        "text": scope.of_an_app(row["text"]),
                        "pane": row["pane"] or None,
                        "file": row["blob"] or None,
                        "content_type": row["content_type"] or None,
                    }
