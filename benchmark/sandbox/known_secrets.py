"""The secrets that an app has been given: by its own files, and by a lead's variables."""

from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import QuerySet

from benchmark.artifacts import secret_scan
from benchmark.artifacts.models import Revision
from benchmark.artifacts.secret_scan import Secrets
from benchmark.sandbox.models import Accommodation
from benchmark.studies.models import Run, Study


def of_artifact(digest: str) -> Secrets:
    """Of every run that has it, as they share its builds."""
    return _of(
        [digest], Accommodation.objects.filter(run__revisions__artifact=digest), about_one_app=True
    )


def without_secrets(fields: dict[str, Any], digest: str) -> dict[str, Any]:
    """For the row of a build or launch, whose diagnosis quotes the log."""
    quoting = {name: fields[name] for name in ("diagnosis", "telling_lines") if fields.get(name)}
    return fields | of_artifact(digest).hide_in_data(quoting) if quoting else fields


def of_run(run: Run) -> Secrets:
    digests = run.revisions.values_list("artifact", flat=True)
    return _of(digests, Accommodation.objects.filter(run=run), about_one_app=True, any_key=True)


def of_runs(ids: Collection[int]) -> Secrets:
    """For what their apps said, on a page that shows several of them."""
    digests = Revision.objects.filter(run__in=ids).values_list("artifact", flat=True)
    return _of(set(digests), Accommodation.objects.filter(run__in=ids), any_key=True).in_prose


def of_study(study: Study, *, any_key: bool = False) -> Secrets:
    revisions = Revision.objects.filter(run__study=study).order_by()
    digests = revisions.values_list("artifact", flat=True).distinct()
    return _of(digests, study.accommodations.all(), any_key=any_key)


def _of(digests: Iterable[str], granted: QuerySet[Accommodation], **how: bool) -> Secrets:
    """A withdrawn variable counts too: its key may well still work."""
    found = [each for digest in digests for each in secret_scan.in_artifact(digest)]
    variables = granted.filter(kind=Accommodation.Kind.VARIABLE).values_list("name", "value")
    found += [each for pair in variables for each in secret_scan.in_variable(*pair)]
    return Secrets(found, **how)
