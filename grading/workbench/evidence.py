"""Takes what the workbench records of the app, and gives it back masked."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from django.http import HttpResponse, JsonResponse
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST
from pydantic import BaseModel, Field, ValidationError

from grading.access.inert import inert_file
from grading.access.permissions import Need, SignedInRequest, requires
from grading.blinding.gradings import OwnGrading, Reported
from grading.blinding.types import BlindEntry

MOST_ENTRIES = 50
LARGEST_REQUEST = 2 * 2**20
# A browser's clock is put right in steps of this size. A request's time on its way is part of any
# finer difference, which would reorder the entries.
WRONG_CLOCK = timedelta(minutes=5)

Milliseconds = Annotated[int, Field(ge=0, lt=10**13)]


class Sent(BaseModel):
    key: str = Field(min_length=1, max_length=200)  # Also the name of its file, if it has one.
    kind: Literal["picture", "step", "console", "request", "download", "finding"]
    text: str
    at: Milliseconds
    pane: Literal[0, 1, 2] = 0
    criterion: str = Field("", max_length=200)
    keep: bool = True
    round: int = Field(0, ge=0)
    revision: int = Field(0, ge=0)


class Batch(BaseModel):
    now: Milliseconds
    entries: list[Sent] = Field(max_length=MOST_ENTRIES)


@requires(Need.SIGN_IN)
@require_POST
def add(request: SignedInRequest, code: str) -> HttpResponse:
    """What is refused still comes back, since the Console works without a record."""
    own = OwnGrading(request.user, code)
    if int(request.headers.get("Content-Length") or 0) > LARGEST_REQUEST:
        return _answer(code, [], f"That is more than {LARGEST_REQUEST >> 20} MB at once.", 413)
    try:
        batch = Batch.model_validate_json(request.POST.get("batch", ""))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, ("batch", *problem["loc"])))
        return _answer(code, [], f"{place}: {problem['msg']}.", 422)
    behind = timezone.now() - _time(batch.now)
    shift = WRONG_CLOCK * round(behind / WRONG_CLOCK)
    files = {name: file.read() for name, file in request.FILES.items()}  # type: ignore[union-attr]
    reported = [
        Reported(**dict(each, at=_time(each.at) + shift), file=files.get(each.key))
        for each in batch.entries
    ]
    own.keep_findings([each for each in reported if each.kind == "finding"])
    receipt = own.add_evidence([each for each in reported if each.kind != "finding"])
    return _answer(code, *receipt, shift=shift // timedelta(milliseconds=1))


@requires(Need.SIGN_IN)
@require_GET
def entries(request: SignedInRequest, code: str) -> HttpResponse:
    after = request.GET.get("after", "")
    number = int(after) if after.isdecimal() and len(after) < 18 else 0
    return _answer(code, OwnGrading(request.user, code).evidence(number))


@requires(Need.SIGN_IN)
@require_GET
def picture(request: SignedInRequest, code: str, picture: int) -> HttpResponse:
    return inert_file(*OwnGrading(request.user, code).picture(picture), "picture")


def _time(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def _answer(
    code: str, found: list[BlindEntry], refusal: str = "", status: int = 200, **more: int
) -> JsonResponse:
    def shown(entry: BlindEntry) -> dict[str, Any]:
        fields = {name: value for name, value in vars(entry).items() if value is not None}
        fields["at"] = entry.at.isoformat(timespec="milliseconds")  # So that they sort as text.
        if entry.kind == "picture":
            fields["address"] = reverse("own-picture", args=[code, entry.number])
        return fields

    answer = {"entries": list(map(shown, found)), "refusal": refusal, **more}
    return JsonResponse(answer, status=status)
