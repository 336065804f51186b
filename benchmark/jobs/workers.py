"""The team's workers: who is there, and which of them this process is."""

import logging
import re
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from benchmark.inputs import BadInput
from benchmark.jobs.holders import has_ended, this_process
from benchmark.jobs.models import Worker

logger = logging.getLogger(__name__)

NAME = re.compile(r"[a-z0-9]+(?:[.-][a-z0-9]+)*")  # It goes into names of folders and images.
LONGEST_NAME = 40
FORGOTTEN_AFTER = timedelta(days=7)

_own_name = ""


def own_name() -> str:
    """Blank in any process but a `firsttry worker`."""
    return _own_name


def lease() -> timedelta:
    """How long a worker, or a job's holder, may stay silent before its work goes to another."""
    return timedelta(seconds=settings.LEASE_SECONDS)


def present() -> QuerySet[Worker]:
    return Worker.objects.filter(lost=False)


def sound() -> QuerySet[Worker]:
    return present().filter(fault="")


def at_work() -> QuerySet[Worker]:
    """Those heard from lately. The last worker to go has nobody to note it as lost."""
    return present().filter(seen_at__gt=timezone.now() - lease()).exclude(holder="")


@transaction.atomic
def enrol(name: str, address: str, *, builds: int, apps: int) -> None:
    global _own_name
    if not NAME.fullmatch(name) or len(name) > LONGEST_NAME:
        raise BadInput(
            f"'{name}' cannot name a worker. With --name, give up to {LONGEST_NAME} small "
            "letters and digits, with single hyphens or dots between them."
        )
    terms = {"address": address, "most_builds": builds, "most_apps": apps}
    row, _ = Worker.objects.select_for_update().get_or_create(name=name, defaults=terms)
    if at_work().filter(pk=row.pk).exists() and not has_ended(row.holder):
        raise BadInput(
            f"A worker named '{name}' is at work already. Give this one another with --name. "
            f"If that one has just been killed, wait {settings.LEASE_SECONDS:g} seconds."
        )
    fresh = {"holder": this_process(), "fault": "", "lost": False, "seen_at": timezone.now()}
    Worker.objects.filter(pk=row.pk).update(**terms, **fresh)
    _own_name = name


def _own() -> QuerySet[Worker]:
    return Worker.objects.filter(name=_own_name, holder=this_process())


def beat() -> None:
    _own().update(seen_at=timezone.now(), lost=False)


def note_fault(fault: str) -> None:
    _own().exclude(fault=fault).update(fault=fault)


def leave() -> None:
    """Its apps wait one lease for it to come back, as after an upgrade."""
    _own().update(holder="", seen_at=timezone.now())


def should_stand_back() -> bool:
    """Whether new work is better left to others. With no others, the fault has to be met."""
    names = set(sound().values_list("name", flat=True)) if _own_name else set()
    return bool(names) and _own_name not in names


def note_losses() -> None:
    Worker.objects.filter(lost=True, seen_at__lt=timezone.now() - FORGOTTEN_AFTER).delete()
    silent = present().filter(seen_at__lt=timezone.now() - lease()).exclude(name=_own_name)
    for name in silent.values_list("name", flat=True):
        if silent.filter(name=name).update(lost=True):
            logger.warning("The worker %s is lost. Its work goes to the others.", name)
