"""Parse one link."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import httpx

from escalations.attachments.parsing.items import Item, Unusable, mask

MAX_URL = 8_000
# Browsers read a backslash as a slash, so one in the authority would lead to another host than the one shown.
_URL = re.compile(r"(?P<scheme>https?://)(?:[^/?#\\]*@)?(?P<host>[^/?#\\@ ]+)(?P<rest>[/?#].*)?", re.IGNORECASE)
_NOT_A_URL = "must be a whole URL that starts with https:// or http://"


@dataclass(frozen=True, slots=True)
class NewLink:
    title: str
    url: str


def as_link_items(value: Any) -> Any:
    """Read `{"CI run": "https://…"}` as a list of links."""
    if not isinstance(value, dict) or Item(value).take("url", "href") is not None:
        return value
    if all(isinstance(url, str) and _URL.fullmatch(url) for url in value.values()):
        return [{"title": title, "url": url} for title, url in value.items()]
    return value


def parse_link(item: Item, secrets: Sequence[str]) -> NewLink:
    url = item.take("url", "href") if isinstance(item.value, dict) else item.value
    if not isinstance(url, str):
        raise Unusable('must be a URL, or an object such as {"title": "CI run", "url": "https://…"}')
    if len(url) > MAX_URL:
        raise Unusable(f"has a URL of over {MAX_URL:,} characters")
    url = clean_url(mask(clean_url(url), secrets))
    return NewLink(item.take_label("title", "name", "label", "text", secrets=secrets), url)


def clean_url(text: str) -> str:
    """Return an http or https URL without its user and password, or raise `Unusable`."""
    parts = _URL.fullmatch(text.strip())
    if not parts:
        raise Unusable(_NOT_A_URL)
    url = parts["scheme"].lower() + parts["host"] + (parts["rest"] or "").replace(" ", "%20")
    try:
        parsed = httpx.URL(url)
        is_usable = re.fullmatch(rb"[\w.:-]+", parsed.raw_host) and parsed.host and 0 < (parsed.port or 80) < 65536
    except (httpx.InvalidURL, ValueError):
        is_usable = False
    if not is_usable or not url.isprintable():
        raise Unusable("has a URL with a malformed host or port, or with invisible characters")
    return url
