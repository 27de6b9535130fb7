"""Plain statements for the few paths that every report and every poll takes. All else uses the ORM.

The ORM builds its SQL anew for each query, which is most of what a report would cost. These keep the SQL, and
PostgreSQL keeps the plan. Columns and conversions still come from the models.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BooleanField, CharField, FloatField, ForeignKey, Model, PositiveIntegerField

Row = TypeVar("Row", bound=Model)

# Such a value in such a column needs no conversion.
_AS_IT_IS = {ForeignKey: int, PositiveIntegerField: int, BooleanField: bool, FloatField: float, CharField: str}


def execute(sql: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> list[tuple[Any, ...]]:
    """The rows of a SELECT or a RETURNING clause. Values pass to and from the driver as they are."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "postgresql":
        connection.ensure_connection()
        with connection.wrap_database_errors:
            preparing: Any = psycopg.Cursor(connection.connection)
        cursor = (connection.make_debug_cursor if connection.queries_logged else connection.make_cursor)(preparing)
    else:
        cursor = connection.cursor()
    with cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall() if sql.lstrip().startswith("SELECT") or "RETURNING" in sql else []


def insert(row: Model, *, unless_taken: bool = False) -> bool:
    """Gives the row its id. With `unless_taken`, a clash with a unique constraint is False rather than an error."""
    sql, fields = _insert_statement(type(row), unless_taken)
    inserted = execute(sql, _values(row, fields))
    if inserted:
        setattr(row, row._meta.pk.attname, inserted[0][0])
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return bool(inserted)


def update(row: Model, *names: str) -> None:
    sql, fields = _update_statement(type(row), names)
    execute(sql, [*_values(row, fields), row.pk])


def select(model: type[Row], where: str, *parameters: Any, lock: bool = False) -> list[Row]:
    """SQLite needs no row lock: its IMMEDIATE transactions already take turns."""
    locking = " FOR NO KEY UPDATE" if lock and connections[DEFAULT_DB_ALIAS].vendor == "postgresql" else ""
    sql = f"SELECT {columns(model)} FROM {model._meta.db_table} WHERE {where}{locking}"
    return [load(model, values) for values in execute(sql, parameters)]


@cache
def columns(model: type[Model]) -> str:
    return ", ".join(f'{model._meta.db_table}."{field.column}"' for field in model._meta.concrete_fields)


def load(model: type[Row], values: Sequence[Any]) -> Row:
    """From the values of `columns(model)`."""
    connection, converted = connections[DEFAULT_DB_ALIAS], list(values)
    for index, column, convert in _converters(model):
        if converted[index] is not None:
            converted[index] = convert(converted[index], column, connection)
    return model.from_db(DEFAULT_DB_ALIAS, (), converted)


def load_each(values: Sequence[Any], *models: type[Model]) -> list[Any]:
    """From the columns of several models side by side; None for one that an outer join didn't find."""
    rows, start = [], 0
    for model in models:
        end = start + len(model._meta.concrete_fields)
        rows.append(None if values[start] is None else load(model, values[start:end]))
        start = end
    return rows


def _values(row: Model, fields: Sequence[Any]) -> list[Any]:
    connection = connections[DEFAULT_DB_ALIAS]
    values = ((field, getattr(row, field.attname)) for field in fields)
    return [
        value
        if value is None or type(value) is _AS_IT_IS.get(type(field))
        else field.get_db_prep_save(value, connection)
        for field, value in values
    ]


@cache
def _insert_statement(model: type[Model], unless_taken: bool) -> tuple[str, list[Any]]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    names, marks = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    clash = " ON CONFLICT DO NOTHING" if unless_taken else ""
    return (
        f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({marks}){clash} RETURNING {model._meta.pk.column}",
        fields,
    )


@cache
def _update_statement(model: type[Model], names: tuple[str, ...]) -> tuple[str, list[Any]]:
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    return f"UPDATE {model._meta.db_table} SET {changes} WHERE {model._meta.pk.column} = %s", fields


@cache
def _converters(model: type[Model]) -> list[tuple[int, Any, Any]]:
    connection = connections[DEFAULT_DB_ALIAS]
    found = []
    for index, field in enumerate(model._meta.concrete_fields):
        column = field.get_col(model._meta.db_table)
        converters = connection.ops.get_db_converters(column) + column.get_db_converters(connection)
        found += [(index, column, convert) for convert in converters]
    return found
