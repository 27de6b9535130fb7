"""A listing of attachments and links, prepared for a page of bounded size."""

from dataclasses import dataclass

from django.db.models import BinaryField
from django.db.models.functions import Substr
from django.urls import reverse
from django.utils.safestring import SafeString

from escalations.attachments.queries import Listing
from escalations.models.attachments import Attachment, Blob
from escalations.rendering.code import find_language, render_code
from escalations.rendering.diffs import is_diff, render_diff
from escalations.rendering.links import render_link
from escalations.rendering.logs import render_excerpt
from escalations.rendering.markdown import render_markdown
from escalations.rendering.pictures import render_picture
from escalations.transcripts.text import clean

_MAX_PICTURES = 24
_MAX_PREVIEWS = 8
_MAX_PREVIEWS_HTML = 60_000
_MAX_DIFF_HTML = 30_000
_MAX_TEXT_HTML = 5_000
_MAX_READ = 300_000  # Of a larger text, only the stored excerpt is shown, unless it is a diff.
_MAX_SNIFFED = 50_000
_MAX_LINKS_HTML = 20_000
_UNFOLDED_LINKS = 6


@dataclass(frozen=True, slots=True)
class Item:
    attachment: Attachment
    url: str
    preview: SafeString | None
    is_replaced: bool  # A later report sent another attachment of the same name.


class Gallery:
    """The latest report's attachments and links come first, in the order in which they were sent."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.pictures: list[Item] = []
        self.texts: list[Item] = []
        self.files: list[Item] = []
        self._html_left = _MAX_PREVIEWS_HTML
        latest_attempts = {each.name: each.attempt_number for each in listing.attachments}
        for attachment in sorted(listing.attachments, key=lambda each: each.attempt_number or 0, reverse=True):
            self._add(attachment, is_replaced=attachment.attempt_number != latest_attempts[attachment.name])

        links: list[SafeString] = []
        for link in sorted(listing.links, key=lambda each: each.attempt_number or 0, reverse=True):
            if sum(map(len, links)) < _MAX_LINKS_HTML:
                links.append(render_link(link.title, link.url))
        self.links = links[:_UNFOLDED_LINKS]
        self.folded_links = links[_UNFOLDED_LINKS:]
        self.traces = listing.traces[::-1][:1]
        self.folded_traces = listing.traces[::-1][1:]
        self.left_out = (
            listing.more_attachments + listing.more_links + listing.more_traces + len(listing.links) - len(links)
        )

    def __bool__(self) -> bool:
        return bool(self.listing)

    def _add(self, attachment: Attachment, *, is_replaced: bool) -> None:
        kind = attachment.blob.kind
        url = reverse("attachment", args=[attachment.pk]) if kind == Blob.Kind.TEXT else attachment.download_url
        if kind == Blob.Kind.PICTURE and len(self.pictures) < _MAX_PICTURES:
            self.pictures.append(Item(attachment, url, render_picture(url, attachment.name), is_replaced))
        elif kind == Blob.Kind.TEXT and len(self.texts) < _MAX_PREVIEWS and self._html_left > 0:
            preview = _preview(attachment, url)
            self._html_left -= len(preview.encode())
            self.texts.append(Item(attachment, url, preview, is_replaced))
        else:
            self.files.append(Item(attachment, url, None, is_replaced))


def _preview(attachment: Attachment, url: str) -> SafeString:
    blob = attachment.blob
    if blob.size <= _MAX_READ or is_diff(_start(blob)):
        text = blob.text
        if is_diff(text):
            return render_diff(text, url, _MAX_DIFF_HTML)
        if _is_markdown(attachment):
            return render_markdown(text, budget=_MAX_TEXT_HTML)
        if language := find_language(attachment.name):
            return render_code(clean(text), language, _MAX_TEXT_HTML, url)
    return render_excerpt(blob.excerpt, url, _MAX_TEXT_HTML)


def _start(blob: Blob) -> str:
    start = Substr("data", 1, _MAX_SNIFFED, output_field=BinaryField())
    return str(Blob.objects.values_list(start, flat=True).get(pk=blob.pk), errors="replace")


def _is_markdown(attachment: Attachment) -> bool:
    return attachment.name.lower().endswith((".md", ".markdown")) or attachment.content_type == "text/markdown"
