"""All of a case's comments and later questions. The case page shows only the latest."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from escalations.accounts.middleware import PageRequest
from escalations.cases.queries import get_case_or_404
from escalations.desk.queries import case as queries
from escalations.models import Escalation

_PAGE_SIZE = 100


@require_safe
def comments(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id)
    return _render(request, "desk/records/comments.html", escalation, queries.all_comments(escalation))


@require_safe
def questions(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id)
    return _render(request, "desk/records/questions.html", escalation, queries.all_later_questions(escalation))


def _render(request: PageRequest, template: str, escalation: Escalation, rows: QuerySet[Any]) -> HttpResponse:
    # Numbered pages are stable here, because rows are only ever added at the end.
    page = Paginator(rows, _PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, template, {"escalation": escalation, "page": page})
