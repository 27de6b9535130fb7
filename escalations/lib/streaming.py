"""Large responses, read from the database a little at a time.

A stream's next piece may be made on another thread and another connection, so it must hold no cursor or transaction
while it yields. Yielding an empty piece gives other streams a turn.
"""

from collections.abc import Callable, Iterator
from typing import Any

from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce, Length
from django.http import HttpResponseBase, StreamingHttpResponse

from escalations.lib.api import json_response
from escalations.lib.json import codec

_BATCH_SIZE = 1 << 20


class _Size(Length):
    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, function="OCTET_LENGTH")  # It needn't read a large value.


def split_by_size(rows: QuerySet[Any], *large_fields: str) -> list[list[int]]:
    """Split the rows' ids, in order, into batches that hold about a megabyte of these fields, or one larger row."""
    size = sum((Coalesce(_Size(field), 0) for field in large_fields), start=Value(0))
    batches: list[list[int]] = []
    room = 0
    for pk, row_size in rows.values_list("pk", size):
        if not batches or row_size > room:
            batches.append([])
            room = _BATCH_SIZE
        batches[-1].append(pk)
        room -= row_size
    return batches


def list_response(
    fields: dict[str, Any], name: str, rows: QuerySet[Any], batches: list[list[int]], serialize: Callable[[Any], Any]
) -> HttpResponseBase:
    """A JSON object of the fields, and of the batches' rows as the list `name`. Several batches are streamed."""
    items = (serialize(row) for ids in batches for row in rows.filter(pk__in=ids))
    if len(batches) <= 1:
        return json_response(fields | {name: list(items)})

    def pieces() -> Iterator[str]:
        yield codec.dumps(fields | {name: []}).removesuffix("]}")
        for index, item in enumerate(items):
            yield ("," if index else "") + codec.dumps(item)
        yield "]}"

    return StreamingHttpResponse(pieces(), content_type="application/json")
