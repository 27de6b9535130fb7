"""Links from an agent. Only http and https URLs become links, and the reader always sees the real host."""

import re
from copy import copy
from html import escape

from django.utils.safestring import SafeString, mark_safe
from linkify_it import LinkifyIt
from markdown_it.common.normalize_url import normalizeLink

from escalations.lib.invisible import mark
from escalations.lib.redaction import MASK
from escalations.lib.text import clip
from escalations.rendering.text import text_html

_MAX_URL = 4_000
_MAX_TITLE = 300
# Matches a normalised URL, in which a backslash is escaped and an international host is Punycode.
_HOST = re.compile(r"https?://(?:[^/?#]*@)?((?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d+)?)(?:[/?#]|\Z)", re.ASCII | re.I)
_CANDIDATE = re.compile(r"(?<![a-z0-9])https?://[^\s<>\"`]++", re.I)
_LINKIFIER = LinkifyIt(options={"fuzzy_link": False, "fuzzy_email": False})


def link_host(url: str) -> str:
    """The host that a browser would open, in ASCII. Empty if the URL must not become a link."""
    if len(url) > _MAX_URL or mark(url, one_line=True) != url:
        return ""
    match = _HOST.match(normalizeLink(url))
    return match[1].lower() if match else ""


def render_link(title: str, url: str) -> SafeString:
    """A link, followed by its host unless the title is the URL. Any URL but http or https stays text."""
    words = clip(title.strip() or url, _MAX_TITLE)
    if link_host(url):
        return mark_safe(link_html(text_html(words), url, is_bare=title.strip() in ("", url)))
    return mark_safe(text_html(f"{words} ({clip(url, _MAX_TITLE)})" if title.strip() else words))


def link_html(words_html: str, url: str, *, is_bare: bool) -> str:
    """Link to a URL that `link_host` accepts. `is_bare` says that the words are the URL itself."""
    host = link_host(url)
    html = f'<a href="{escape(normalizeLink(url))}" rel="noopener noreferrer" target="_blank">{words_html}</a>'
    # A bare URL misleads too if it has a user name before its host, or lookalike letters.
    if is_bare and url.isascii() and re.split("[/?#]", url.partition("://")[2])[0].lower() == host:
        return html
    return f'{html} <span class="link-host">({host})</span>'


def linkify(text: str) -> str:
    """Escape plain text, and make links of its URLs."""
    html = []
    end = 0
    for candidate in _CANDIDATE.finditer(text):
        if url := _leading_url(candidate[0]):
            html += [text_html(text[end : candidate.start()]), link_html(text_html(url), url, is_bare=True)]
            end = candidate.start() + len(url)
    return "".join(html) + text_html(text[end:])


def _leading_url(word: str) -> str:
    """The URL without the punctuation that follows it. One with a masked part wouldn't work as a link."""
    if len(word) > _MAX_URL or MASK in word:
        return ""
    match = copy(_LINKIFIER).match_at_start(word)  # A linkifier keeps state, so threads can't share one.
    return match.raw if match and link_host(match.raw) else ""
