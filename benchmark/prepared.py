"""Queries that are built once, for the requests that graders send all day.

The ORM takes about ten times as long to build a small query as the database takes to answer it.
"""

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from django.db import connections
from django.db.models import QuerySet

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")

_STAND_IN = 1_987_654_000  # With an argument's position added. It fits every integer column.


def prepared(build: Callable[Arguments, QuerySet[Any, Row]]) -> Callable[Arguments, list[Row]]:
    """Turns a function that builds a query into one that returns its rows, read afresh each time.

    Its arguments are integers and strings, given by position, which it may only compare with
    columns. It must depend on nothing else, such as the time.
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
        self._queryset = queryset = build(*stand_ins)
        self._compiler = compiler = queryset.query.get_compiler(queryset.db)
        self._sql, self._parameters = compiler.as_sql()
        self._places = {
            place: stand_ins.index(value)
            for place, value in enumerate(self._parameters)
            if value in stand_ins
        }
        if len(set(self._places.values())) < len(kinds):
            raise TypeError(f"{build.__name__} does not pass each argument on as it is.")
        converters = compiler.get_converters([each[0] for each in compiler.select])
        compiler.get_converters = lambda _: converters

    def run(self, arguments: tuple[Any, ...]) -> list[Any]:
        parameters = list(self._parameters)
        for place, index in self._places.items():
            parameters[place] = arguments[index]
        template = self._queryset
        # Copies, since threads share the statement and each has a connection of its own.
        compiler, query = copy.copy(self._compiler), copy.copy(template.query)
        compiler.connection = connections[template.db]
        compiler.as_sql = lambda: (self._sql, tuple(parameters))
        query.get_compiler = lambda *_, **__: compiler
        queryset: Any = QuerySet(template.model, query)
        queryset._fields = template._fields
        return list(template._iterable_class(queryset))
