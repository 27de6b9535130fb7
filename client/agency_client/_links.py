"""Convert the caller's links to the API's `links`."""

from collections.abc import Mapping
from typing import Any

from ._json import encode


def normalise_links(value: Any) -> Any:
    """Return a list of URLs and `{title, url}`. A value in no known form is left for the server to warn of."""
    if isinstance(value, list | set) or (isinstance(value, tuple) and not _from_pair(value)):
        return [link for item in value if item is not None for link in _links(item) or [encode(item)]]
    return _links(value) or encode(value)


def _links(value: Any) -> list[Any]:
    """Return the links in one URL, pair or mapping. Empty for anything else."""
    if isinstance(value, tuple) and (link := _from_pair(value)):
        return [link]
    document = encode(value)
    if _is_url(document) or (isinstance(document, Mapping) and "url" in document):
        return [document]
    if isinstance(document, Mapping) and any(map(_is_url, document.values())):
        return [{"title": title, "url": url} for title, url in document.items() if url is not None]
    return []


def _from_pair(pair: tuple[Any, ...]) -> dict[str, str] | None:
    match encode(pair):
        case [str(first), str(second)] if _is_url(first) != _is_url(second):
            return {"title": second, "url": first} if _is_url(first) else {"title": first, "url": second}
    return None


def _is_url(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower().startswith(("http://", "https://"))
