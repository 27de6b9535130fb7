"""Parses and validates environment variables for the settings.

No error quotes a URL, which may hold a password. Those of `urllib` do, so they are never passed on.
"""

import os
import re
import secrets
import tempfile
import warnings
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

_DATABASE_URL_FORM = "DATABASE_URL must look like postgres://user:password@host:5432/name."
_ENCODING_HINT = "Percent-encode any punctuation in the password, such as %2F for / and %23 for #."
_SOCKET_PATH = re.compile(r"\w+://([^/?#]*@)?//")
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_CERT_REQS = ("required", "optional", "none", "CERT_REQUIRED", "CERT_OPTIONAL", "CERT_NONE")  # As kombu spells them.


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def comma_list(name: str) -> list[str]:
    return [item.strip() for item in text(name).split(",") if item.strip()]


def number(name: str, default: float) -> float:
    with suppress(ValueError):
        if 0 <= (value := float(text(name, str(default)))) < float("inf"):
            return value
    raise ImproperlyConfigured(f"{name} must be a number, 0 or more, not {text(name)!r}.")


def choice(name: str, options: tuple[str, ...], default: str) -> str:
    if (value := text(name, default).lower()) in options:
        return value
    raise ImproperlyConfigured(f"{name} must be one of {', '.join(options)}, not {text(name)!r}.")


def boolean(name: str, *, default: bool) -> bool:
    return _BOOLEANS[choice(name, tuple(_BOOLEANS), str(default))]


def data_dir() -> Path:
    folder = Path(text("AGENCY_DATA_DIR", "agency-data")).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"The data folder (AGENCY_DATA_DIR) can't be made: {error}") from None
    return folder


def secret_key(folder: Path) -> str:
    if given := text("AGENCY_SECRET_KEY"):
        return given
    path = folder / "secret-key"
    try:
        if not path.exists():
            # Linked into place atomically, so processes that start together agree on one key.
            with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)
        key = path.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(f"The secret key can't be kept in the data folder: {error}") from None
    if not key:
        raise ImproperlyConfigured(f"{path} is empty. Put the secret key back, or delete the file to get a new one.")
    return key


def base_url() -> str:
    url = text("AGENCY_BASE_URL").rstrip("/")
    parts = _split(url)
    if url and not (parts and parts.scheme in ("http", "https") and parts.netloc and not (parts.path or parts.query)):
        raise ImproperlyConfigured("AGENCY_BASE_URL must look like https://agency.example.com, with no path.")
    return url


def oidc() -> tuple[str, str, str]:
    """Return the issuer, client id and client secret, which are all empty without single sign-on."""
    names = ("AGENCY_OIDC_ISSUER", "AGENCY_OIDC_CLIENT_ID", "AGENCY_OIDC_CLIENT_SECRET")
    issuer, client_id, secret = map(text, names)
    missing = [name for name in names if not text(name)]
    if 0 < len(missing) < len(names):
        raise ImproperlyConfigured(f"Single sign-on also needs {' and '.join(missing)}. Set all three, or none.")
    return issuer and _issuer(issuer), client_id, secret


def oidc_scopes() -> list[str]:
    scopes = text("AGENCY_OIDC_SCOPES").replace(",", " ").split()
    return scopes and list(dict.fromkeys(["openid", *scopes]))


def database(url: str, folder: Path) -> dict[str, Any]:
    scheme = url.partition(":")[0]
    if not url or scheme == "sqlite":
        return _sqlite(environ.Env.db_url_config(url)["NAME"] if url else folder / "agency.sqlite3")
    if scheme not in ("postgres", "postgresql"):
        raise ImproperlyConfigured(_DATABASE_URL_FORM)
    config: dict[str, Any] = {}
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # Either would quote the password.
        config = environ.Env.db_url_config(url)
    # After a / in the password, part of it would pass for the host, and appear in a connection error.
    has_split_password = re.match(r"\w+://[^/?#]*/([^?]*|[^=]*)@[^?]*/", url) and not _SOCKET_PATH.match(url)
    if not config.get("NAME") or has_split_password:
        raise ImproperlyConfigured(f"{_DATABASE_URL_FORM} {_ENCODING_HINT}")
    config["ENGINE"] = "agency_site.postgresql"
    config["OPTIONS"] = {
        "prepare_threshold": 0,  # The ORM's own cursors never prepare; those of `models.prepared_sql` do.
        "connect_timeout": 5,
        # Without these, a dropped connection would hang for 15 minutes.
        "keepalives_idle": 15,
        "keepalives_interval": 5,
        "tcp_user_timeout": 15_000,
        "pool": {"min_size": 1, "max_size": 10, "timeout": 5, "reconnect_timeout": 2},
        **config.get("OPTIONS", {}),
    }
    return config


def email() -> dict[str, Any]:
    if not (url := text("AGENCY_EMAIL_URL")):
        return {}
    parts = _split(url)
    if not parts or _has_stray_at(parts) or re.search(r"\?.*@[\w.-]+:\d+/?$", url):  # No address ends in a port.
        url = _encode_login(url)
        parts = _split(url)
    if not parts or not url.startswith(("smtp://", "smtps://", "smtp+tls://", "smtp+ssl://")):
        raise ImproperlyConfigured("AGENCY_EMAIL_URL must look like smtp+tls://user:password@host:587.")
    # Port 465 is for implicit TLS. On any other, or none, smtps:// has always meant STARTTLS here.
    if parts.scheme == "smtps" and parts.port == 465:
        url = url.replace("smtps", "smtp+ssl", 1)
    return dict(environ.Env.email_url_config(url))


def outbound_proxy() -> str:
    url = _encode_login(text("AGENCY_OUTBOUND_PROXY")).rstrip("/")
    if not unquote(url).isascii():  # HTTP clients disagree on the encoding of a login.
        raise ImproperlyConfigured("AGENCY_OUTBOUND_PROXY, including its user name and password, must be ASCII.")
    parts = _split(url)
    if url and not (parts and parts.hostname and re.fullmatch(r"https?://([^@]+@)?[\w.:\[\]-]+", url)):
        raise ImproperlyConfigured(
            "AGENCY_OUTBOUND_PROXY must look like http://host:3128 or http://user:password@host:3128."
        )
    return url


def broker_url() -> str:
    value = text("AGENCY_BROKER_URL")
    if not value.startswith(("redis", "sentinel", "amqp", "pyamqp")):
        return value  # Other transports have their own syntax.
    for url in value.split(";"):  # Celery fails over between several.
        parts = _split(url)
        if not parts or _has_split_broker_password(parts):
            raise ImproperlyConfigured(
                f"AGENCY_BROKER_URL must look like redis://:password@host:6379. {_ENCODING_HINT}"
            )
        if dict(parse_qsl(parts.query)).get("ssl_cert_reqs", "none") not in _CERT_REQS:
            raise ImproperlyConfigured("In AGENCY_BROKER_URL, ssl_cert_reqs must be required, optional or none.")
    return value


def broker_warning(value: str) -> str:
    """Return a warning if the certificate of a rediss:// broker won't be verified."""
    for parts in filter(None, map(_split, value.split(";"))):
        # Without TLS options kombu turns verification off. With any, redis-py's default applies, which is on.
        options = {name: option for name, option in parse_qsl(parts.query) if name.startswith("ssl_")}
        if parts.scheme == "rediss" and (not options or options.get("ssl_cert_reqs") in ("none", "CERT_NONE")):
            return (
                "The broker's TLS certificate isn't verified. To verify it, add "
                "?ssl_cert_reqs=required&ssl_check_hostname=true to AGENCY_BROKER_URL."
            )
    return ""


def _split(url: str) -> SplitResult | None:
    """Split the URL, or return None if its host or port is malformed."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        return None
    return parts


def _issuer(url: str) -> str:
    """Reduce the issuer's URL, or its discovery document's, to one spelling: it is part of every identity."""
    url = re.sub(r"/\.well-known/openid-configuration/?(\?.*)?$", "", url).rstrip("/")
    parts = _split(url)
    is_plain = re.fullmatch(r"https?://[^\s@?#]+", url, re.IGNORECASE) and "/.well-known" not in url
    if not (parts and parts.hostname and is_plain):
        raise ImproperlyConfigured("AGENCY_OIDC_ISSUER must look like https://login.example.com/realms/staff.")
    if parts.scheme == "http" and not _is_loopback(parts.hostname):
        raise ImproperlyConfigured("AGENCY_OIDC_ISSUER must start with https://, unless the provider is on localhost.")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path}"


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost" or host.endswith(".localhost")


def _has_stray_at(parts: SplitResult) -> bool:
    """Whether an @ follows the host, other than in an option's value. Then a / ? or # has cut the password short."""
    return "@" in parts.path + re.sub(r"=[^&]*", "", parts.query) + parts.fragment


def _has_split_broker_password(parts: SplitResult) -> bool:
    # The path of a socket may contain an @, and so may an AMQP virtual host.
    path_is_free = parts.scheme.endswith("socket") or ("amqp" in parts.scheme and (parts.password or not parts.port))
    return _has_stray_at(parts._replace(path="") if path_is_free else parts)


def _encode_login(url: str) -> str:
    """Percent-encode what precedes the last @, so that a password can be pasted as it is."""
    scheme, separator, rest = url.partition("://")
    login, at, host = rest.rpartition("@")
    login = re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", quote(login, safe="%:"))
    return f"{scheme}{separator}{login}{at}{host}"


def _sqlite(path: str | Path) -> dict[str, Any]:
    return {
        "ENGINE": "agency_site.sqlite",
        "NAME": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            # Without a size limit, a WAL that has grown behind a long read never shrinks.
            "init_command": f"PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit={16 << 20}",
        },
    }
