"""What all operations share: the token, the need, and the checks on what was sent."""

import inspect
import json
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from django.conf import settings
from django.http import Http404, HttpRequest
from django.urls import reverse
from ninja import Router
from ninja.security import HttpBearer

from benchmark.inputs import BadInput, decode
from benchmark.studies.models import Study
from grading.access.permissions import Need, SignedInRequest, study_for
from grading.accounts import tokens
from grading.api.errors import BadToken

View = TypeVar("View", bound=Callable[..., Any])

FILE_PARTS = {"artifact", "transcripts", "pictures"}  # Every other part of a form holds JSON.
WHO = {
    Need.SIGN_IN: "anyone with a token",
    Need.RESULTS: "leads and exporters, unless sealed",
    Need.CONFIGURATION: "leads, unless sealed",
}
FILE = {"schema": {"type": "string", "format": "binary"}}
REFUSAL = {
    "description": "Refused: `error` says why.",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
}


class ApiRequest(SignedInRequest):
    study: Study  # Only in the operations of a study.


class Token(HttpBearer):
    """Runs before anything that was sent is read, so no error tells an outsider what exists."""

    def __init__(self, need: Need | None = None, names: Collection[str] = ()) -> None:
        super().__init__()
        self.need, self.names = need, names

    def __call__(self, request: HttpRequest) -> Any:
        if person := super().__call__(request):
            return person
        raise BadToken("Send the header 'Authorization: Bearer TOKEN'. Get a token at /tokens/.")

    def authenticate(self, request: Any, token: str) -> Any:
        request.user = tokens.bearer_of(token.strip())
        if request.user is None:
            raise BadToken("This token is revoked, or was not copied whole. Get one at /tokens/.")
        if self.need is None or "\0" in request.path:
            raise Http404
        if self.need is not Need.SIGN_IN:
            slug = request.resolver_match.kwargs["slug"]
            request.study, request.standing = study_for(request.user, slug, self.need)
        _check_names(request, self.names)
        _check_parts(request)
        return request.user


class Operations(Router):
    def declare(
        self, method: str, path: str, need: Need, replies: Any, file_types: Collection[str] = ()
    ) -> Callable[[View], View]:
        """The view's name is the operation's, and its docstring is shown in the reference."""

        def register(view: View) -> View:
            summary, _, details = inspect.cleandoc(view.__doc__ or "").partition("\n")
            names = list(inspect.signature(view).parameters)[1:]
            by_status = replies if isinstance(replies, dict) else {200: replies}
            described: dict[str | int, Any] = {"4XX": REFUSAL}
            if file_types:
                described[200] = {"content": dict.fromkeys(file_types, FILE)}
            self.add_api_operation(
                path,
                [method],
                view,
                auth=Token(need, [name for name in names if f"{{{name}}}" not in path]),
                response=by_status,
                operation_id=view.__name__,
                url_name=view.__name__,
                summary=summary.rstrip(".").replace("`", ""),
                description=f"{details}\n\nFor {WHO[need]}.".strip(),
                openapi_extra={"responses": described},
            )
            return view

        return register


def url_of(request: ApiRequest, operation: str, **arguments: Any) -> str:
    arguments["slug"] = request.study.slug
    return request.build_absolute_uri(reverse(f"v1:{operation}", kwargs=arguments))


def _check_names(request: HttpRequest, names: Collection[str]) -> None:
    """A misspelt filter or part must not pass for one that was applied."""
    if request.method == "GET":
        given = [*request.GET]
    else:
        is_form = not names or FILE_PARTS & set(names)
        kind, flag = ("multipart/form-data", "-F") if is_form else ("application/json", "--json")
        if request.GET or (names and request.content_type != kind):
            raise BadInput(f"Send this as {kind} with no query, as `curl {flag}` does.")
        given = [*request.POST, *request.FILES]
    cure = f"Use {', '.join(names)}." if names else "It takes none."
    if unknown := [name for name in given if name not in names]:
        raise BadInput(*(f"This operation has no parameter '{name}'. {cure}" for name in unknown))
    if any("\0" in text for _, texts in request.GET.lists() for text in texts):
        raise BadInput("The query has a NUL character. Leave it out.")


def _check_parts(request: Any) -> None:
    if as_text := sorted(FILE_PARTS & set(request.POST)):
        raise BadInput(f"{as_text[0]}: this came as text. Send a file, as -F {as_text[0]}=@PATH.")
    if len(request.FILES.getlist("artifact")) > 1:
        raise BadInput("artifact: there are several. Pack the app's folder as one archive.")
    request.POST = request.POST.copy()
    most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0
    for name in set(request.FILES) - FILE_PARTS:
        if request.FILES[name].size > most:
            raise BadInput(f"{name}: this is over {most:,} bytes. Is it the right file?")
        request.POST[name] = decode(request.FILES[name].read())
    for name, text in request.POST.items():
        try:
            # Neither database can hold NaN or half of a surrogate pair, nor PostgreSQL a NUL.
            again = json.dumps(json.loads(text), ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{name}: this is not valid JSON: {error}.") from None
        if rb"\u0000" in again.replace(rb"\\", b""):
            raise BadInput(f"{name}: this has a NUL character. Leave it out.")
