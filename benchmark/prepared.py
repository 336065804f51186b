"""Queries that are built once, for the requests that graders send all day.

The ORM takes about ten times as long to build a small query as the database takes to answer it.
"""

from collections.abc import Callable, Sequence
from functools import cache, wraps
from operator import itemgetter
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import NOT_PROVIDED, Model, QuerySet
from django.db.models.base import ModelState
from django.db.models.query import FlatValuesListIterable, ModelIterable, ValuesListIterable

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")
Instance = TypeVar("Instance", bound=Model)

_SHAPES: dict[type, Any] = {FlatValuesListIterable: itemgetter(0), ValuesListIterable: tuple}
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


def blank(model: type[Instance]) -> Instance:
    """As `model()`, in a tenth of the time."""
    fixed, fresh = _defaults(model)
    made = model.__new__(model)
    made.__dict__ = fixed | {name: default() for name, default in fresh}
    made._state = ModelState()
    return made


@cache
def _defaults(model: type[Model]) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    fields = model._meta.concrete_fields
    fresh = [(each.attname, each.default) for each in fields if callable(each.default)]
    fresh = [(name, default) for name, default in fresh if default is not NOT_PROVIDED]
    return {each.attname: each.get_default() for each in fields}, fresh


def relate(row: Model, **related: Model) -> None:
    """As assigning these foreign keys, without the checks."""
    for name, other in related.items():
        row.__dict__[f"{name}_id"] = other.pk
        row._state.fields_cache[name] = other


def save(row: Model, *names: str) -> None:
    """As `row.save()`, or with `update_fields`, for a plain model with no expression in a field."""
    database, adding = connections[DEFAULT_DB_ALIAS], row._state.adding
    sql, fields = _write(type(row), adding, names)
    values = [each.get_db_prep_save(each.pre_save(row, adding), database) for each in fields]
    with transaction.mark_for_rollback_on_error(), database.cursor() as cursor:
        cursor.execute(sql, values if adding else [*values, row.pk])
        if adding:
            row.pk = cursor.fetchone()[0] if cursor.description else cursor.lastrowid
            row._state.db, row._state.adding = DEFAULT_DB_ALIAS, False


def update(model: type[Model], pk: int, **values: Any) -> None:
    """As `filter(pk=pk).update(...)`, with plain values."""
    row = blank(model)
    row.pk, row._state.adding = pk, False
    row.__dict__.update(values)
    save(row, *values)


@cache
def _write(model: type[Model], adding: bool, names: tuple[str, ...]) -> tuple[str, list[Any]]:
    meta, quote = model._meta, connection.ops.quote_name
    fields: list[Any] = [meta.get_field(name) for name in names]
    fields = fields or [each for each in meta.concrete_fields if not each.primary_key]
    table, key = quote(meta.db_table), quote(str(meta.pk.column))
    columns = [quote(each.column) for each in fields]
    if not adding:
        return f"UPDATE {table} SET {' = %s, '.join(columns)} = %s WHERE {key} = %s", fields
    sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(fields))})"
    return sql if connection.vendor == "sqlite" else f"{sql} RETURNING {key}", fields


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
            self._make = _SHAPES[queryset._iterable_class]

    def run(self, arguments: tuple[Any, ...]) -> list[Any]:
        parameters = list(self._parameters)
        for place, index in self._places.items():
            parameters[place] = arguments[index]
        database = connections[self._database]
        with database.cursor() as cursor:
            cursor.execute(self._sql, parameters)
            rows = [list(row[: self._width]) for row in cursor.fetchall()]
        for column, convert, expression in self._converters:
            for row in rows:
                row[column] = convert(row[column], expression, database)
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
