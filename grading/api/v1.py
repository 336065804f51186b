"""Version 1. Its addresses and fields are a promise: add to them, and never rename or drop one."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path
from ninja import NinjaAPI
from ninja.errors import ValidationError

from grading.api import corrections, errors, figures, runs, studies, tables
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
for part in (studies, runs, corrections, tables, figures):
    api.add_router("", part.operations)
for kind in (Exception, Http404):
    api.add_exception_handler(kind, errors.reply_to)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: Any) -> HttpResponse:
    places = (".".join(map(str, each["loc"][1:])) for each in error.errors)
    problems = (f"{at}: {each['msg']}." for at, each in zip(places, error.errors, strict=True))
    return errors.reply(errors.Code.BAD_INPUT, *problems)


urlpatterns = [path(PREFIX, api.urls)]
