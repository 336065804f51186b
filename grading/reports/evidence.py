"""Marks' evidence and addresses, for the pages of leads and exporters."""

from collections.abc import Collection, Iterable
from functools import cache
from urllib.parse import quote

from django.urls import reverse

from benchmark.sandbox import known_secrets
from benchmark.studies.models import Study
from grading.scoring.disputes.models import Decision
from grading.scoring.models import Correction, Grading, Mark
from grading.scoring.shown_evidence import IN_A_LIST, MarkEvidence, Recorded


class EvidenceOf:
    """Of the marks of these gradings. It makes no query for each, and hides the apps' secrets.

    Pictures, screenshots and downloads can show an app's source, and a picture its secrets too.
    So `with_files` is only for those who may read the artifacts.
    """

    def __init__(
        self,
        study: Study,
        gradings: Collection[int],
        criteria: Collection[int] | None = None,
        *,
        with_files: bool,
        with_findings: bool = True,
        most: int = IN_A_LIST,
    ) -> None:
        self._with_files = with_files
        self._recorded = Recorded(gradings, criteria, most=most, with_findings=with_findings)
        found = list(Grading.objects.filter(pk__in=gradings).values_list("pk", "uid", "run"))
        self._secrets = cache(lambda: known_secrets.of_runs({run for *_, run in found}))
        # Each address lacks its last part, which is filled in for every mark and file.
        self._marks, self._files = (
            {pk: reverse(route, args=[study.slug, f"g-{uid}", "-"])[:-2] for pk, uid, _ in found}
            for route in ("mark-page", "evidence-file")
        )

    def address(self, grading_id: int, key: str) -> str:
        return f"{self._marks[grading_id]}{quote(key, safe='')}/"

    def mark(self, mark: Mark) -> MarkEvidence:
        files = self._files[mark.grading_id]
        found = self._recorded.of(mark, self.hide, lambda blob: f"{files}{blob}/")
        return found if self._with_files else found.without_files()

    def hide(self, text: str) -> str:
        return text and self._secrets().hide(text)

    def hide_in(self, rows: Iterable[Mark | Correction | Decision]) -> None:
        """People quote what an app said. The rows are then only for showing, not for saving."""
        for row in rows:
            for name in {"note", "reason", "message"} & vars(row).keys():
                setattr(row, name, self.hide(getattr(row, name)))
