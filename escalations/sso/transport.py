"""How django-allauth connects to the provider."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import requests
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.db import close_old_connections
from requests.adapters import HTTPAdapter

from escalations.lib.outbound import guard


class _Transport(HTTPAdapter):
    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
        close_old_connections()  # A slow provider must not hold a pooled connection.
        proxy = None
        with suppress(guard.PrivateAddress):  # Whoever runs the server chose the provider, so it may be private.
            proxy = guard.proxy_for(urlsplit(request.url or "").hostname or "")
        options |= {"proxies": {"all": proxy} if proxy else {}, "timeout": settings.OIDC_TIMEOUT_SECONDS}
        return super().send(request, *args, **options)


class AllauthAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def get_requests_session(self) -> requests.Session:
        session = requests.Session()
        session.mount("https://", _Transport())
        session.mount("http://", _Transport())
        return session
