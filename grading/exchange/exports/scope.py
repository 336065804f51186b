"""Which runs an export is about, and how their names and free text appear."""

import hashlib
import json
from array import array
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from django.db import connection
from django.db.models import Q
from django.db.models.functions import Collate

from benchmark.artifacts.secret_scan import REMOVED, Secrets, in_variable
from benchmark.sandbox import known_secrets
from benchmark.studies.models import Run, Study
from grading.blinding.masking import Masker, masker_for
from grading.exchange.database import among, plain_rows
from grading.reports.data.selection import Where, runs_where

BATCH = 500
Record = dict[str, Any]
Row = tuple[Any, ...]
Cell = Callable[[Any], Any]
_ANY_KEY = Secrets([], any_key=True)


class Scope:
    """The runs of an export, and how it writes their names, free text and cells."""

    def __init__(
        self,
        study: Study,
        blinded: bool = False,
        where: Where | None = None,
        cell: Cell | None = None,
    ) -> None:
        self.study, self.blinded, self.filtered = study, blinded, bool(where)
        self.runs, self._cell = runs_where(study, where or {}), cell

    @cached_property
    def _masker(self) -> Masker:
        return masker_for(self.study)

    @cached_property
    def _secrets(self) -> Secrets:
        return known_secrets.of_study(self.study).in_prose

    def about(self, path: str = "run") -> Q:
        """The condition for rows whose `path` leads to one of the runs."""
        if self.filtered:
            return Q(**{f"{path}__in": self.runs.values("pk")})
        return Q(**{f"{path}__study": self.study})

    def batches(self) -> Iterator[dict[int, str]]:
        """Runs' names by id, in their order. Between batches, only the ids are held."""
        ids = array("q", self._ids_in_order())
        for start in range(0, len(ids), BATCH):
            batch = ids[start : start + BATCH]
            rows = (
                Run.objects.filter(pk__in=among(batch)).order_by().values_list("pk", "uid", "name")
            )
            names = {pk: self.run(uid, name) for pk, uid, name in plain_rows(rows)}
            yield {pk: names[pk] for pk in batch if pk in names}

    def _ids_in_order(self) -> Iterator[int]:
        if self.blinded:
            rows = self.runs.order_by().values_list("uid", "pk").iterator()
            return (pk for _, pk in sorted((self.run(uid, ""), pk) for uid, pk in rows))
        # By code point, since databases' own orders of text differ.
        order = Collate("name", "BINARY" if connection.vendor == "sqlite" else "C")
        return self.runs.order_by(order).values_list("pk", flat=True).iterator()

    def cells(self, values: Row) -> Row:
        """As the file's format spells them."""
        return tuple(map(self._cell, values)) if self._cell else values

    def run(self, uid: str, name: str) -> str:
        return _stand_in("run", uid) if self.blinded else name

    def grading(self, uid: str | None) -> str | None:
        # With no letter in front, a spreadsheet would take some ids for numbers.
        return uid and (_stand_in("grading", uid) if self.blinded else f"g-{uid}")

    def text(self, text: str) -> str:
        if text and self._secrets:
            text = self._secrets.hide(text)
        return self._masker.mask(text) if self.blinded and text else text

    def of_an_app(self, text: str) -> str:
        """What an app showed or printed may quote a key that is in none of its files."""
        return self.text(_ANY_KEY.hide(text))

    def variable(self, name: str, value: str) -> str:
        return REMOVED if in_variable(name, value) else self.text(value)

    def json(self, value: Any) -> str | None:
        if value is None:
            return None
        return json.dumps(self._masked(value), ensure_ascii=False, sort_keys=True)

    def _masked(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._masked(each) for each in value]
        if isinstance(value, dict):
            return {
                key: self._masked(each)
                for key, each in value.items()
                if not (self.blinded and ("cost" in key or "tokens" in key))
            }
        return self.text(value) if isinstance(value, str) else value


def _stand_in(kind: str, uid: str) -> str:
    """From a random id, so that it says nothing of the name or of the order of the runs."""
    return f"{kind}-{hashlib.sha256(uid.encode()).hexdigest()[:12]}"
