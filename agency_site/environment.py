"""Parses and validates environment variables for the settings."""

import os
import secrets
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

_DATABASE_URL_FORM = "DATABASE_URL must look like postgres://user:password@host:5432/name."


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
    parts = urlsplit(url)
    if url and (parts.scheme not in ("http", "https") or not parts.netloc or parts.path or parts.query):
        raise ImproperlyConfigured(f"AGENCY_BASE_URL must look like https://agency.example.com, with no path: {url!r}.")
    return url


def database(url: str, folder: Path) -> dict[str, Any]:
    scheme = url.partition(":")[0]
    if not url or scheme == "sqlite":
        return _sqlite(environ.Env.db_url_config(url)["NAME"] if url else folder / "agency.sqlite3")
    if scheme not in ("postgres", "postgresql"):
        raise ImproperlyConfigured(_DATABASE_URL_FORM)
    config: dict[str, Any] = {}
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # Either would quote the password.
        config = environ.Env.db_url_config(url)
    if not config.get("NAME"):
        raise ImproperlyConfigured(f"{_DATABASE_URL_FORM} Percent-encode any of / ? # @ in the password.")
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
    url = text("AGENCY_EMAIL_URL")
    if url and not url.startswith(("smtp://", "smtps://", "smtp+tls://", "smtp+ssl://")):
        raise ImproperlyConfigured("AGENCY_EMAIL_URL must look like smtp+tls://user:password@host:587.")
    return dict(environ.Env.email_url_config(url)) if url else {}


def _sqlite(path: str | Path) -> dict[str, Any]:
    return {
        "ENGINE": "agency_site.sqlite",
        "NAME": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
