"""The evidence of marks in dispute, for an adjudicator."""

from collections.abc import Callable, Collection
from datetime import datetime

from django.http import Http404
from django.urls import reverse
from django.utils.crypto import salted_hmac

from benchmark.artifacts import blobs
from grading.access.inert import TEXT
from grading.blinding.masking import HIDDEN
from grading.blinding.names import any_name_of
from grading.scoring.evidence import OF_THE_PROBE
from grading.scoring.models import Evidence, Mark, Screenshot
from grading.scoring.shown_evidence import IN_FULL, MarkEvidence, Recorded


class BlindEvidence:
    """`code` is the adjudication's. `mask` is what its other texts go through."""

    def __init__(self, code: str, marks: Collection[Mark], mask: Callable[[str], str]) -> None:
        self._code, self._marks, self._mask = code, marks, mask
        self._named_at = _first_naming(marks)

    def of_marks(self) -> dict[int, MarkEvidence]:
        gradings = {mark.grading_id for mark in self._marks}
        criteria = {mark.criterion_id for mark in self._marks}
        recorded = Recorded(gradings, criteria, most=IN_FULL, with_findings=False)
        return {
            mark.pk: recorded.of(
                mark,
                self._mask,
                lambda blob: reverse("dispute-file", args=[self._code, self._name_of(blob)]),
                no_pictures_from=self._named_at.get(mark.grading_id),
            )
            for mark in self._marks
        }

    def file(self, name: str) -> tuple[bytes, str]:
        """Its content and its type."""
        files = list(
            Screenshot.objects.filter(mark__in=self._marks).values_list("blob", "content_type")
        )
        wanted = {(mark.grading_id, mark.criterion_id) for mark in self._marks}
        for each in Evidence.objects.filter(~OF_THE_PROBE, grading__in=dict(wanted)).exclude(
            blob=""
        ):
            named_at = self._named_at.get(each.grading_id)
            held_back = each.kind == each.Kind.PICTURE and named_at and each.at >= named_at
            if (each.grading_id, each.criterion_id) in wanted and not held_back:
                files.append((each.blob, each.content_type))
        for blob, content_type in files:
            if self._name_of(blob) == name:
                content = blobs.read(blob)
                if content_type == TEXT:
                    content = self._mask(content.decode(errors="replace")).encode()
                return content, content_type
        raise Http404

    def _name_of(self, blob: str) -> str:
        """An id would tell who graded first, and a checksum could confirm a masked word."""
        return salted_hmac(self._code, blob, algorithm="sha256").hexdigest()[:20]


def _first_naming(marks: Collection[Mark]) -> dict[int, datetime]:
    """By grading, when its grader first gave the app their name, which pictures may then show."""
    graders = {mark.grading_id: mark.grading.grader_name for mark in marks}
    names = {pk: any_name_of([name]) for pk, name in graders.items()}
    steps = Evidence.objects.filter(~OF_THE_PROBE, grading__in=names, kind=Evidence.Kind.STEP)
    return {
        pk: at
        for pk, at, text in steps.order_by("-at").values_list("grading", "at", "text")
        # Deleting an account leaves the replacement where the name was.
        if names[pk].search(text) or HIDDEN in text
    }
