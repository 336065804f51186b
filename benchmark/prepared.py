"""Queries that are built once, for the requests that graders send all day.

The ORM takes about ten times as long to build a small query as the database takes to answer it.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from operator import itemgetter
from typing import Any, ParamSpec, TypeVar

from django.db import connections
from django.db.models import Model, QuerySet
from django.db.models.base import ModelState
from django.db.models.query import FlatValuesListIterable, ModelIterable, ValuesListIterable

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")

_STAND_IN = 1_987_654_000  # With an argument's position added. It fits every integer column.


def prepared(build: Callable[Arguments, QuerySet[Any, Row]]) -> Callable[Arguments, list[Row]]:
    """Turns a function that builds a query into one that returns its rows, read afresh each time.

    Its arguments are integers and strings, given by position, which it may only compare with
    columns. It must depend on nothing else, such as the time. It gives models or a `values_list`.
    """
    statements: dict[tuple[type, ...], _Statement] = {}

    @wraps(build)
    def rows(*arguments: Arguments.args, **named: Arguments.kwargs) -> list[Row]:
        kinds = tuple(map(type, arguments))
        if named or not {int, str}.issuperset(kinds):
            return list(build(*arguments, **named))
        if kinds not in statements:
            statements[kinds] = _Statement(build, kinds)
        return statements[kinds].run(arguments)

    return rows


class _Statement:
    def __init__(self, build: Callable[..., Any], kinds: tuple[type, ...]) -> None:
        stand_ins = [kind(_STAND_IN + index) for index, kind in enumerate(kinds)]
        queryset = build(*stand_ins)
        self._database = queryset.db
        compiler = queryset.query.get_compiler(queryset.db)
        self._sql, self._parameters = compiler.as_sql()
        self._places = {
            place: stand_ins.index(value)
            for place, value in enumerate(self._parameters)
            if value in stand_ins
        }
        if len(set(self._places.values())) < len(kinds):
            raise TypeError(f"{build.__name__} does not pass each argument on as it is.")
        self._width = compiler.col_count
        self._converters = [
            (column, convert, expression)
            for column, (converters, expression) in compiler.get_converters(
                [each[0] for each in compiler.select]
            ).items()
            for convert in converters
        ]
        self._make: Callable[[list[Any]], Any]
        if queryset._iterable_class is ModelIterable:
            self._make = _Instances(compiler, compiler.klass_info, compiler.annotation_col_map)
        else:
            shapes = {FlatValuesListIterable: itemgetter(0), ValuesListIterable: tuple}
            self._make = shapes[queryset._iterable_class]  # type: ignore[assignment]

    def run(self, arguments: tuple[Any, ...]) -> list[Any]:
        parameters = list(self._parameters)
        for place, index in self._places.items():
            parameters[place] = arguments[index]
        connection = connections[self._database]
        with connection.cursor() as cursor:
            cursor.execute(self._sql, parameters)
            rows = [list(row[: self._width]) for row in cursor.fetchall()]
        for column, convert, expression in self._converters:
            for row in rows:
                row[column] = convert(row[column], expression, connection)
        return list(map(self._make, rows))


class _Instances:
    """Makes a row's model and its related ones as unpickling does, which skips `__init__`."""

    def __init__(self, compiler: Any, part: dict[str, Any], annotations: dict[str, int]) -> None:
        self._model, self._database = part["model"], compiler.using
        fields = {compiler.select[each][0].target.attname: each for each in part["select_fields"]}
        self._key = fields[self._model._meta.pk.attname]
        self._columns = [*(fields | annotations).items()]
        self._related = [
            (each["local_setter"], _Instances(compiler, each, {}))
            for each in part.get("related_klass_infos", ())
        ]

    def __call__(self, row: Sequence[Any]) -> Model | None:
        if row[self._key] is None:  # An outer join that found nothing.
            return None
        made: Model = self._model.__new__(self._model)
        made.__dict__ = {name: row[column] for name, column in self._columns}
        made._state = ModelState()
        made._state.db, made._state.adding = self._database, False
        for attach, make in self._related:
            attach(made, make(row))
        return made
