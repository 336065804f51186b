"""Version 1. Its addresses and fields are a promise: add to them, and never rename or drop one."""

from functools import wraps
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, include, path
from ninja import NinjaAPI
from ninja.errors import ValidationError

from grading.access.permissions import Need, requires
from grading.api import (
    corrections,
    deleting,  # noqa: F401
    errors,
    figures,
    findings,
    runs,
    studies,
    tables,
)
from grading.api.operations import Token

PREFIX = "api/v1/"

api = NinjaAPI(
    title="First Try",
    version="1",
    description="A token does what its person may do on the pages, under the same seal.",
    urls_namespace="v1",
    openapi_url=None,  # The views module serves the description and its page.
    auth=Token(),  # An operation that declares no need serves nobody.
)
for part in (studies, runs, corrections, findings, tables, figures):
    api.add_router("", part.operations)
for kind in (Exception, Http404):
    api.add_exception_handler(kind, errors.reply_to)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: Any) -> HttpResponse:
    places = (".".join(map(str, each["loc"][1:])) for each in error.errors)
    problems = (f"{at}: {each['msg']}." for at, each in zip(places, error.errors, strict=True))
    return errors.reply(errors.Code.BAD_INPUT, *problems)


def _mounted(route: URLPattern) -> URLPattern:
    """The site serves only views that declare a need. Here each operation's `Token` checks it."""

    @requires(Need.NOTHING)
    @wraps(route.callback)
    def view(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response: HttpResponse = route.callback(request, **arguments)
        return errors.wrong_method(request, response) if response.status_code == 405 else response

    return path(str(route.pattern), view, name=str(route.name))


_routes, _app, _namespace = api.urls
_served = [_mounted(route) for route in _routes if isinstance(route, URLPattern)]
urlpatterns = [path(PREFIX, include((_served, _app), _namespace))]
