"""Pages that neither skip nor repeat an item when others come or go meanwhile."""

from typing import Annotated, Any, TypeVar

from django.core import signing
from django.db.models import Model, QuerySet
from ninja.params.functions import Query

from benchmark.inputs import BadInput
from grading.api.operations import ApiRequest

Row = TypeVar("Row", bound=Model)

Cursor = Annotated[str, Query("", description="Do not make one up: follow the address in `next`.")]
Limit = Annotated[int, Query(100, ge=1, le=500, description="The most items on a page.")]


def next_url(request: ApiRequest, place: Any) -> str:
    query = request.GET.copy()
    query["cursor"] = signing.dumps(place, salt=_salt(request))
    return request.build_absolute_uri(f"{request.path}?{query.urlencode()}")


def place_in(request: ApiRequest, cursor: str) -> Any:
    try:
        return signing.loads(cursor, salt=_salt(request))
    except signing.BadSignature:
        raise BadInput(
            "cursor: this is not from the same list and filters. Follow `next` as it is."
        ) from None


def _salt(request: ApiRequest) -> str:
    filters = sorted(each for each in request.GET.lists() if each[0] not in ("cursor", "limit"))
    return f"api cursor {request.user.pk} {request.path.rstrip('/')} {filters}"


def by_id(
    request: ApiRequest, rows: QuerySet[Row], cursor: str, limit: int
) -> tuple[list[Row], dict[str, Any]]:
    """The page's rows, and its other fields."""
    after = place_in(request, cursor) if cursor else 0
    found = list(rows.filter(pk__gt=after).order_by("pk")[: limit + 1])
    following = next_url(request, found[limit - 1].pk) if len(found) > limit else None
    return found[:limit], {"total": rows.count(), "next": following}
