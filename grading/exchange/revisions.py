"""Which of a study's revisions leave it, in tables, bundles and the API."""

from django.db.models import Q, QuerySet

from benchmark.artifacts.models import Revision
from benchmark.studies.models import Study


def owned(study: Study) -> Q:
    """For rows that have a run and an owner. Those of a lead's previews are left out."""
    return Q(run__study=study) & (Q(owner="") | Q(owner__in=study.gradings.values("owner_key")))


def revisions_of(study: Study) -> QuerySet[Revision]:
    return Revision.objects.filter(owned(study))
