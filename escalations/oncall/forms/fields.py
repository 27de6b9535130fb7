"""Fields and helpers that the on-call forms share."""

from collections.abc import Iterable
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.http import QueryDict

from escalations.accounts.queries import get_operators
from escalations.models import Queue, User


def with_another_row(data: QueryDict, limit: int) -> QueryDict:
    """Add an empty row to a formset's data, so that the form can grow without JavaScript."""
    data = data.copy()
    count = data.get("form-TOTAL_FORMS", "")
    data["form-TOTAL_FORMS"] = str(min(int(count) + 1, limit) if count.isdecimal() and len(count) < 4 else 1)
    return data


@cache
def time_zones() -> list[tuple[str, str]]:
    names = sorted(name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))
    return [(name, name.replace("_", " ")) for name in ["UTC", *names]]


def set_queryset(field: forms.Field, queryset: Any) -> None:
    assert isinstance(field, forms.ModelChoiceField)
    field.queryset = queryset


def offer_people(field: Any, queue: Queue, named: Iterable[int] = ()) -> None:
    """Offer the queue's operators, and any former ones among the `named` ids, so that saving doesn't drop them."""
    operators = set(get_operators(queue.pk).values_list("pk", flat=True))
    field.label_from_instance = lambda user: str(user) if user.pk in operators else f"{user} (no longer an operator)"
    set_queryset(field, User.objects.filter(pk__in=operators.union(named)).order_by("username"))
