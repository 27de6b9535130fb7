"""An OpenID Connect provider on loopback whose every answer a test can change. It has no login page."""

import base64
import hashlib
import json
import secrets
import threading
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from django.test import Client

from tests.support.callers import html

CLIENT_ID = "agency"
CLIENT_SECRET = "client-secret"
DISCOVERY = "/.well-known/openid-configuration"


@cache
def signing_key(name):
    return ec.generate_private_key(ec.SECP256R1())


def public_jwk(name="current", **fields):
    return jwt.algorithms.ECAlgorithm.to_jwk(signing_key(name).public_key(), as_dict=True) | fields


class MockProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.discovery = {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "userinfo_endpoint": f"{self.url}/userinfo",
            "jwks_uri": f"{self.url}/keys",
        }
        self.signing = (signing_key("current"), "ES256")
        self.header = {"kid": "1"}
        self.keys = [public_jwk(kid="1", alg="ES256")]
        self.client = ("client_secret_basic", CLIENT_ID, CLIENT_SECRET)  # As registered.
        self.broken = {}  # By path: a (status, body), or None to hang.
        self.requests = []
        self.closing = threading.Event()
        self._grants = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def env(self):
        names = ("AGENCY_OIDC_ISSUER", "AGENCY_OIDC_CLIENT_ID", "AGENCY_OIDC_CLIENT_SECRET")
        return dict(zip(names, (self.url, CLIENT_ID, CLIENT_SECRET), strict=True))

    def authorize(self, page, subject="id-1", *, userinfo=None, **claims):
        """Log in from Agency's page that leads here, and return the callback's URL. A None claim is left out."""
        asked = asked_for(page)
        now = int(time.time())
        standard = {"iss": self.discovery["issuer"], "aud": CLIENT_ID, "sub": subject, "iat": now, "exp": now + 300}
        claims = {**standard, "nonce": asked["nonce"], "preferred_username": "newcomer", **claims}
        code = secrets.token_hex(8)
        id_token = {name: value for name, value in claims.items() if value is not None}
        self._grants[code] = (asked, id_token, {"sub": subject, **(userinfo or {})})
        return f"/sso/callback/?code={code}&state={asked['state']}"

    def log_in(self, subject="id-1", *, client=None, form=None, **claims):
        client = client or Client()
        return client.get(self.authorize(client.post("/sso/login/", form), subject, **claims))

    def link(self, person, subject="id-1", **claims):
        return person.pages.get(self.authorize(person.pages.post("/sso/link/"), subject, **claims), follow=True)

    def answer(self, path, headers, form):
        if path == DISCOVERY:
            return 200, self.discovery
        if path == "/keys":
            return 200, {"keys": self.keys}
        if path == "/userinfo":
            return 200, self._grants[headers["Authorization"].removeprefix("Bearer ")][2]
        return self._issue_tokens(headers, form)

    def _issue_tokens(self, headers, form):
        client = ("client_secret_post", form.get("client_id"), form.get("client_secret"))
        if basic := headers["Authorization"]:
            pair = base64.b64decode(basic.removeprefix("Basic ")).decode().split(":", 1)
            client = ("client_secret_basic", *map(unquote_plus, pair))
        if client != self.client:
            return 401, {"error": "invalid_client"}
        asked, claims, _ = grant = self._grants.pop(form["code"], ({}, None, None))
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
        if (asked.get("code_challenge"), asked.get("redirect_uri")) != (challenge.rstrip("="), form["redirect_uri"]):
            return 400, {"error": "invalid_grant"}
        access_token = secrets.token_hex(8)
        self._grants[access_token] = grant
        id_token = jwt.PyJWS().encode(json.dumps(claims).encode(), *self.signing, headers=self.header)
        return 200, {"access_token": access_token, "id_token": id_token}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        self.server.requests.append(self.path)
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()))
        broken = self.server.broken
        if path in broken and broken[path] is None:
            self.server.closing.wait()
            return
        status, body = broken.get(path) or self.server.answer(path, self.headers, form)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


def asked_for(page):
    """The parameters of the authorization request that the page leads to."""
    return dict(parse_qsl(urlsplit(html(page).css_first("#provider").attributes["href"]).query))


def logged_in_as(response):
    """The name of the user whose session the response's browser has, if any."""
    page = response.client.get("/account/")
    return html(page).css_first("[name=username]").attributes["value"] if page.status_code == 200 else None


def text_of(response):
    return " ".join(html(response).body.text().split())
