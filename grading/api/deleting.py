"""Each deletion can be asked about first, and answers with what went.

They join the routers of runs and studies, since one address can have only one router.
"""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from benchmark.studies.models import Run
from grading.access.permissions import Need
from grading.accounts.models import Person
from grading.api import runs, schemas, studies
from grading.api.operations import ApiRequest
from grading.studies import deleting
from grading.studies.deleting import Loss

STUDY = "/studies/{slug}"
RUN = STUDY + "/runs/{run_id}"
ACCOUNT = "/accounts/{username}"


def _described(loss: Loss) -> dict[str, Any]:
    counts = {
        f"{noun}s".lower().replace(" ", "_").replace("-", "_"): n for noun, n in loss.counts.items()
    }
    return {"counts": counts}


def _run(request: ApiRequest, run_id: int) -> QuerySet[Run]:
    get_object_or_404(found := request.study.runs.filter(pk=run_id))
    return found


def _account(request: ApiRequest, username: str) -> Person:
    if not request.user.is_owner:
        raise Http404
    return get_object_or_404(Person.objects.not_deleted(), username=username)


@runs.operations.declare("GET", RUN + "/deletion", Need.CONFIGURATION, schemas.Loss)
def get_run_deletion(request: ApiRequest, slug: str, run_id: int) -> dict[str, Any]:
    """What deleting a run would take with it."""
    return _described(deleting.loss_of_runs(_run(request, run_id)))


@runs.operations.declare("DELETE", RUN, Need.CONFIGURATION, schemas.Loss)
def delete_run(request: ApiRequest, slug: str, run_id: int) -> dict[str, Any]:
    """Delete a run for good."""
    found = _run(request, run_id)
    return _described(deleting.delete_runs(request.study, found, actor=request.user))


@studies.operations.declare("GET", STUDY + "/deletion", Need.CONFIGURATION, schemas.Loss)
def get_study_deletion(request: ApiRequest, slug: str) -> dict[str, Any]:
    """What deleting a study would take with it."""
    return _described(deleting.loss_of_study(request.study))


@studies.operations.declare("DELETE", STUDY, Need.CONFIGURATION, schemas.Loss)
def delete_study(request: ApiRequest, slug: str) -> dict[str, Any]:
    """Delete a study for good."""
    return _described(deleting.delete_study(request.study, actor=request.user))


@studies.operations.declare("GET", ACCOUNT + "/deletion", Need.SIGN_IN, schemas.Loss)
def get_account_deletion(request: ApiRequest, username: str) -> dict[str, Any]:
    """What deleting an account would take with it.

    Only the site owner gets an answer.
    """
    return _described(deleting.loss_of_account(_account(request, username)))


@studies.operations.declare("DELETE", ACCOUNT, Need.SIGN_IN, schemas.Loss)
def delete_account(request: ApiRequest, username: str) -> dict[str, Any]:
    """Delete an account for good.

    Only the site owner can. The person's marks stay, without their username.
    """
    return _described(deleting.delete_account(_account(request, username), actor=request.user))
