from django.conf import settings
from django.http import HttpRequest


def absolute_url(path: str, request: HttpRequest | None = None) -> str:
    """Pass `request` only if its sender alone sees the link: without AGENCY_BASE_URL, its Host is used."""
    if request and not settings.BASE_URL_IS_SET:
        return request.build_absolute_uri(path)
    return settings.BASE_URL + path
