import pytest
from django.core.cache import cache
from django.db import connection

from tests.sso.mock_provider import CLIENT_ID, CLIENT_SECRET, MockProvider


@pytest.fixture
def provider(db, settings, monkeypatch):
    """Turn single sign-on on, as its three settings and a restart would."""
    # Agency closes its connection before it calls the provider, which would lose the test's transaction.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    cache.clear()
    with MockProvider() as provider:
        settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, *settings.ALLAUTH_APPS]
        settings.OIDC_ISSUER = provider.url
        settings.OIDC_CLIENT_ID = CLIENT_ID
        settings.OIDC_CLIENT_SECRET = CLIENT_SECRET
        yield provider


@pytest.fixture
def map_group(admin):
    def map_group(group, role="operator", claim="groups", by=admin, queue="default"):
        return by.pages.post(f"/settings/{queue}/sso/", {"group": group, "role": role, "claim": claim}, follow=True)

    return map_group
