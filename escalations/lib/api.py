"""API responses. Bodies use `lib.json`, because pydantic would reject a lone surrogate and reformat numbers."""

from http import HTTPStatus
from typing import Any

from django.http import HttpResponse

from escalations.lib.exceptions import Invalid
from escalations.lib.json import codec

MAX_LIMIT = 200


def problem_response(status: int, detail: str, *, retry_after: int | None = None, **extra: Any) -> HttpResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail, **extra}
    response = json_response(body, status, "application/problem+json")
    if retry_after is not None:
        response["Retry-After"] = retry_after
    return response


def json_response(body: Any, status: int = 200, content_type: str = "application/json") -> HttpResponse:
    return HttpResponse(codec.dumps(body), status=status, content_type=content_type)


def page_size(limit: int) -> int:
    if limit < 1:
        raise Invalid.at("/limit", f"`limit` must be from 1 to {MAX_LIMIT}.")
    return min(limit, MAX_LIMIT)
