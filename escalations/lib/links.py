"""Absolute URLs."""

from django.conf import settings
from django.http import HttpRequest


def base_url(request: HttpRequest) -> str:
    """For a link that only this viewer is shown: without a setting, the address at which they reached the server."""
    return settings.BASE_URL if settings.BASE_URL_IS_SET else request.build_absolute_uri("/").rstrip("/")


def absolute(request: HttpRequest, path: str) -> str:
    return settings.BASE_URL + path if settings.BASE_URL_IS_SET else request.build_absolute_uri(path)


def link(path: str) -> str:
    return f"{settings.BASE_URL}{path}"
