"""The authorization code flow, by django-allauth. Import this only when single sign-on is set up."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, quote_plus, urlsplit

import jwt
import requests
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.internal import statekit
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest
from django.utils.functional import cached_property

from escalations.lib.text import clip, storable
from escalations.sso.claims import Claims
from escalations.sso.exceptions import SignOnFailed
from escalations.sso.queries import redirect_uri

_PROVIDER_ID = "sso"
_CLOCK_SKEW_SECONDS = 60
_MAX_SUBJECT_LENGTH = 255
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_CHECK_CLIENT = "Check AGENCY_OIDC_CLIENT_ID and AGENCY_OIDC_CLIENT_SECRET, and that the client may use {method}."
_TOKEN_ERRORS = {
    "invalid_grant": "The provider refused the login's code, which has been used or has expired.",
    "invalid_client": f"The provider refused Agency's credentials. {_CHECK_CLIENT}",
    "unauthorized_client": f"The provider doesn't let this client use the authorization code flow. {_CHECK_CLIENT}",
}


class _Adapter(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_provider(self) -> "_Provider":
        app = SocialApp(
            provider="openid_connect",
            provider_id=_PROVIDER_ID,
            client_id=settings.OIDC_CLIENT_ID,
            secret=settings.OIDC_CLIENT_SECRET,
            settings={"server_url": settings.OIDC_ISSUER, "oauth_pkce_enabled": True},
        )
        return _Provider(self, app)

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return redirect_uri(request)

    @property
    def authorize_url(self) -> str:
        """Without its query, since allauth adds a question mark regardless."""
        return str(super().authorize_url).partition("?")[0]

    @cached_property
    def openid_config(self) -> dict[str, Any]:
        with _reporting_errors("its discovery document"):
            config: dict[str, Any] = super().openid_config
            _check_discovery(config)
        return {"token_endpoint_auth_methods_supported": ["client_secret_basic"], **config}  # The standard's default.


class _Provider(OpenIDConnectProvider):  # type: ignore[misc]
    def __init__(self, adapter: _Adapter, app: SocialApp) -> None:
        super().__init__(adapter.request, app)
        self._adapter = adapter

    def get_oauth2_adapter(self, request: HttpRequest) -> _Adapter:
        return self._adapter  # It has the discovery document already.


def discover() -> dict[str, Any]:
    """Fetch and check the provider's discovery document."""
    return _Adapter(None, _PROVIDER_ID).openid_config


def choose_scopes(config: dict[str, Any]) -> list[str]:
    """Some providers send groups only for the scope `groups`, and the others refuse that scope."""
    offers_groups = "groups" in (config.get("scopes_supported") or ())
    return settings.OIDC_SCOPES or ["openid", "profile", "email", *(["groups"] if offers_groups else [])]


def begin(request: HttpRequest, purpose: dict[str, Any]) -> str:
    """Keep `purpose`, the PKCE verifier and a nonce in the session, and return the provider's login URL."""
    adapter = _Adapter(request, _PROVIDER_ID)
    nonce = secrets.token_urlsafe(24)
    own_params = dict(parse_qsl(urlsplit(adapter.openid_config["authorization_endpoint"]).query))
    response = adapter.get_provider().redirect(
        request,
        "login",
        data={**purpose, "nonce": nonce, "issuer": settings.OIDC_ISSUER},
        scope=choose_scopes(adapter.openid_config),
        auth_params={**own_params, "nonce": nonce},
    )
    return str(response.url)


def take_state(request: HttpRequest) -> dict[str, Any]:
    """Remove what `begin` kept from the session, and return it. The purpose is under `data`."""
    state: dict[str, Any] | None = statekit.unstash_state(
        request, state_id=request.GET.get("state", ""), provider_id=_PROVIDER_ID
    )
    if state is None or state["data"]["issuer"] != settings.OIDC_ISSUER:
        raise SignOnFailed(
            "This login has been used already, is over 10 minutes old, or began in another browser or at another "
            "address of Agency.",
            400,
        )
    return state


def finish(request: HttpRequest, state: dict[str, Any]) -> Claims:
    """Exchange the callback's code for the person's verified claims."""
    if "error" in request.GET or not request.GET.get("code"):
        reason = ": ".join(filter(None, map(request.GET.get, ("error", "error_description"))))
        raise SignOnFailed(f"The provider didn't log you in ({clip(reason, 500) or 'it gave no reason'}).", 403)
    adapter = _Adapter(request, _PROVIDER_ID)
    config = adapter.openid_config
    tokens = _exchange_code(adapter, state["pkce_code_verifier"])
    id_token = _verify_id_token(tokens.get("id_token"), config, state["data"]["nonce"])
    userinfo = {}
    with _reporting_errors("your profile (userinfo)"):
        if config.get("userinfo_endpoint"):
            userinfo = _get_json(adapter.profile_url, {"Authorization": f"Bearer {tokens['access_token']}"})
            if userinfo["sub"] != id_token["sub"]:
                raise SignOnFailed("The provider's userinfo and its ID token are about different people.")
        return Claims.from_documents(id_token, userinfo)


def _check_discovery(config: dict[str, Any]) -> None:
    if config["issuer"].rstrip("/") != settings.OIDC_ISSUER:
        raise SignOnFailed(
            f"The provider calls itself {clip(storable(config['issuer']), 200)}, but AGENCY_OIDC_ISSUER is "
            f"{settings.OIDC_ISSUER}. The two issuers must be the same."
        )
    schemes = ("https://", "http://") if settings.OIDC_ISSUER.startswith("http://") else "https://"
    optional = ["userinfo_endpoint"] if config.get("userinfo_endpoint") else []
    for name in ("authorization_endpoint", "token_endpoint", "jwks_uri", *optional):
        if not config.get(name, "").startswith(schemes):
            raise SignOnFailed(f"The provider's discovery document has no https:// address for {name}.")


def _exchange_code(adapter: _Adapter, verifier: str) -> dict[str, Any]:
    with _reporting_errors("a token"):
        app = adapter.get_provider().app
        client = adapter.get_client(adapter.request, app)
        if client.basic_auth:  # OAuth 2 encodes both in this header, and allauth doesn't.
            client.consumer_key = quote_plus(app.client_id)
            client.consumer_secret = quote_plus(app.secret)
        try:
            return dict(adapter.get_access_token_data(adapter.request, app, client, pkce_code_verifier=verifier))
        except OAuth2Error as error:  # Its text is the whole response, which isn't safe to show or log.
            code = match[1] if (match := re.search(r'"error"\s*:\s*"(\w{1,50})"', str(error))) else "no reason given"
            message = _TOKEN_ERRORS.get(code, f"The provider gave Agency no token ({code}).")
            method = "client_secret_basic" if client.basic_auth else "client_secret_post"
            raise SignOnFailed(message.format(method=method)) from None


def _verify_id_token(token: str | None, config: dict[str, Any], nonce: str) -> dict[str, Any]:
    """allauth's own check skips the signature and the nonce, and accepts a token with no expiry."""
    if not token:
        raise SignOnFailed("The provider sent no ID token. It must allow the scope openid.")
    try:
        with _reporting_errors("its signing key"):
            header = jwt.get_unverified_header(token)
            if header.get("alg") not in _ALGORITHMS:
                raise SignOnFailed("The provider must sign its ID tokens with a public-key algorithm, such as RS256.")
            claims = jwt.decode(
                token,
                _fetch_key(config["jwks_uri"], header.get("kid")).key,
                _ALGORITHMS,
                {"require": ["iss", "aud", "exp", "sub"]},
                issuer=config["issuer"],
                audience=settings.OIDC_CLIENT_ID,
                leeway=_CLOCK_SKEW_SECONDS,
            )
    except (jwt.ExpiredSignatureError, jwt.ImmatureSignatureError):
        raise _invalid_token("it has expired or isn't valid yet. Check both servers' clocks") from None
    except jwt.InvalidAudienceError:
        raise _invalid_token("its audience is another application") from None
    except jwt.InvalidIssuerError:
        raise _invalid_token("it comes from another issuer") from None
    except (jwt.InvalidSignatureError, jwt.PyJWKSetError):
        raise _invalid_token("its signature doesn't match a key of the provider") from None
    except jwt.PyJWTError as error:
        raise _invalid_token(f"it is malformed ({clip(str(error), 200)})") from None
    if claims.get("azp", settings.OIDC_CLIENT_ID) != settings.OIDC_CLIENT_ID:
        raise _invalid_token("it was issued to another application")
    if claims.get("nonce") != nonce:
        raise _invalid_token("its nonce is that of another login")
    if not (0 < len(claims["sub"]) <= _MAX_SUBJECT_LENGTH and claims["sub"].isprintable()):
        raise _invalid_token("its subject is empty, too long or not text")
    return claims


def _fetch_key(url: str, key_id: str | None) -> jwt.PyJWK:
    """A provider with one signing key needn't give it an id."""
    keys = [key for key in jwt.PyJWKSet(_get_json(url)["keys"]).keys if key.public_key_use != "enc"]
    for key in keys:
        if key.key_id == key_id or len(keys) == 1:
            return key
    raise jwt.InvalidSignatureError


def _invalid_token(reason: str) -> SignOnFailed:
    return SignOnFailed(f"Agency refused the provider's ID token: {reason}.")


def _get_json(url: str, headers: dict[str, str] | None = None) -> dict[str, Any]:
    with get_adapter().get_requests_session() as session:
        response = session.get(url, headers=headers)
    response.raise_for_status()
    return dict(response.json())


@contextmanager
def _reporting_errors(wanted: str) -> Iterator[None]:
    """Turn a failed request, or an answer of the wrong shape, into `SignOnFailed`."""
    asked = f"Agency asked the provider for {wanted}, but"
    try:
        yield
    except requests.Timeout:
        raise SignOnFailed(f"{asked} it didn't answer in time.", 504) from None
    except requests.exceptions.SSLError:
        raise SignOnFailed(f"{asked} couldn't verify its TLS certificate. See REQUESTS_CA_BUNDLE.") from None
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", None)
        raise SignOnFailed(f"{asked} it answered with the status {status}.") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise SignOnFailed(f"{asked} its answer isn't what OpenID Connect specifies.") from None
    except OSError:  # Every other error of `requests` is one.
        raise SignOnFailed(f"{asked} couldn't reach it.") from None
