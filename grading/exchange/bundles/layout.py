"""How a part of a bundle is laid over a model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Field as Column
from django.db.models import ManyToManyField, Model, Q, QuerySet

from benchmark.studies.models import Study
from grading.exchange.bundles.values import Id, Owner, Value, usual_for

Record = dict[str, Any]


@dataclass(frozen=True)
class Field:
    name: str  # In the bundle, for good.
    column: Column[Any, Any]  # In today's model.
    value: Value

    @cached_property
    def many(self) -> bool:
        return isinstance(self.column, ManyToManyField)

    @cached_property
    def null(self) -> bool:
        return self.column.null or (isinstance(self.value, Owner) and self.column.blank)


class Part:
    """One file of records. The names are the format's; a model that is renamed does not move them.

    `plain` names the fields whose type follows from the model's. The others are keywords. Where
    the model's name for a field is another, `sources` has it.
    """

    def __init__(
        self,
        name: str,
        model: type[Model],
        within: str | Callable[[Study], Q],
        plain: str = "",
        /,
        *,
        sources: dict[str, str] | None = None,
        **typed: Value,
    ) -> None:
        self.name, self.model, self._within = name, model, within
        self.path = f"study/{name}.jsonl"
        links = [key for key, value in typed.items() if isinstance(value, Id)]
        self.fields = []
        for key in dict.fromkeys([*links, *plain.split(), *typed]):
            column = model._meta.get_field((sources or {}).get(key, key))
            assert isinstance(column, Column)
            self.fields.append(Field(key, column, typed.get(key) or usual_for(column)))

    def rows(self, study: Study) -> QuerySet[Any]:
        """`within` is the path to the study, or makes the whole condition."""
        within = self._within
        condition = Q(**{within: study.pk}) if isinstance(within, str) else within(study)
        return self.model._base_manager.filter(condition).order_by("pk")
