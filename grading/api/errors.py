"""Every refusal has one shape: a code for programs, and its causes in words."""

import logging
from enum import StrEnum

from django.core.exceptions import SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError

from benchmark.artifacts.blobs import DamagedFile
from benchmark.inputs import BadInput
from grading.access.permissions import Sealed
from grading.scoring.refusals import Conflict, Stale

logger = logging.getLogger(__name__)


class Code(StrEnum):
    BAD_TOKEN = "bad-token"
    SEALED = "sealed"
    NOT_FOUND = "not-found"
    WRONG_METHOD = "wrong-method"
    CONFLICT = "conflict"
    DAMAGED_FILE = "damaged-file"
    EXPIRED = "expired"
    BAD_INPUT = "bad-input"
    SERVER_FAULT = "server-fault"
    UNAVAILABLE = "unavailable"


STATUS = dict(zip(Code, (401, 403, 404, 405, 409, 409, 410, 422, 500, 503), strict=True))


class BadToken(Exception):
    pass


class Expired(BadInput):
    """A cursor leads into a copy that is no longer kept."""


def reply(code: Code, *problems: str, headers: dict[str, str] | None = None) -> JsonResponse:
    content = {"error": code, "message": " ".join(problems), "problems": problems}
    return JsonResponse(content, status=STATUS[code], headers=headers)


def wrong_method(request: HttpRequest, refusal: HttpResponse) -> JsonResponse:
    """django-ninja refuses a method in plain text, and no exception handler sees that."""
    allowed = ", ".join(sorted(refusal["Allow"].split(", ")))
    problem = f"This address takes {allowed}, not {request.method}."
    return reply(Code.WRONG_METHOD, problem, headers={"Allow": allowed})


def reply_to(request: HttpRequest, error: BaseException | type[BaseException]) -> JsonResponse:
    match error:
        case BadToken():
            return reply(Code.BAD_TOKEN, str(error), headers={"WWW-Authenticate": "Bearer"})
        case Sealed():
            return reply(
                Code.SEALED,
                "You are sealed from this study's configurations and results while you grade. "
                "Finish grading, or break the seal in the browser, behind the Sealed badge.",
            )
        case Http404():
            return reply(Code.NOT_FOUND, "This does not exist, or your roles do not open it.")
        case Conflict() | Stale():
            return reply(Code.CONFLICT, *error.problems)
        case DamagedFile():
            return reply(Code.DAMAGED_FILE, str(error))
        case Expired():
            return reply(Code.EXPIRED, *error.problems)
        case BadInput():
            return reply(Code.BAD_INPUT, *error.problems)
        case SuspiciousOperation() | MultiPartParserError():
            return reply(Code.BAD_INPUT, f"The request cannot be read. {error}")
    logger.exception("%s %r failed.", request.method, request.path)
    if isinstance(error, OperationalError | InterfaceError | OSError):
        problem = "The database or the data folder cannot be used just now. Try again."
        return reply(Code.UNAVAILABLE, problem, headers={"Retry-After": "5"})
    return reply(Code.SERVER_FAULT, "The server failed. Its log has the cause.")
