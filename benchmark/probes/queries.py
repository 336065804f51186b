"""The pictures that there are, for a lead's pages."""

from collections.abc import Iterable

from django.db.models import F

from benchmark.probes.models import Picture


def pictures_of(revision_ids: Iterable[int]) -> dict[int, Picture]:
    """By revision: that of the mode which stands for it, or else the other's, or else a fault."""
    found = Picture.objects.filter(revision__in=revision_ids).current()
    by_mode = found.annotate(headline=F("revision__smoke_tests__headline")).order_by("headline")
    in_rising_order = sorted(by_mode, key=lambda each: not each.fault)
    return {picture.revision_id: picture for picture in in_rising_order}
