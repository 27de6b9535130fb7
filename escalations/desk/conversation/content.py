"""Renders what a row holds as HTML of a bounded size. `url` is always the page with the whole text."""

from typing import Any

from django.template.loader import render_to_string
from django.utils.html import format_html

from escalations.desk.conversation.media import without_base64
from escalations.lib.pictures import Picture
from escalations.models import Transcript
from escalations.rendering.logs import is_log, render_log
from escalations.transcripts.excerpts import excerpt
from escalations.transcripts.text import format_value
from escalations.viewer.sources import picture_url

_EXCERPT_BYTES = 4000
_MAX_PICTURES = 20


def message(text: str, url: str, *, kind: str, role: str) -> str:
    return _plain(text, url, mono=kind == "json")


def arguments(value: Any, text: str, url: str) -> str:
    return _plain(text, url, mono=True)


def output(value: Any, url: str) -> str:
    text = without_base64(format_value(value))
    return render_log(text, url) if is_log(text) else _plain(text, url, mono=True)


def media_link(text: str) -> str:
    return ""


def pictures(transcript: Transcript, found: list[Picture], name: str) -> list[str]:
    urls = [picture_url(transcript, picture) for picture in found[-_MAX_PICTURES:]]
    return [format_html('<img src="{}" alt="{}" loading="lazy" height="200">', url, name or "Picture") for url in urls]


def _plain(text: str, url: str, *, mono: bool = False) -> str:
    cut = excerpt(text, _EXCERPT_BYTES)
    context = {"text": cut, "mono": mono, "whole_url": url}
    return render_to_string("desk/transcripts/_excerpt.html", context) if cut else ""
