"""Pictures, shown inline by their URL. pictures.js opens the larger view."""

from django.template.defaultfilters import filesizeformat
from django.utils.html import format_html
from django.utils.safestring import SafeString

from escalations.lib.invisible import mark
from escalations.lib.pictures import Picture
from escalations.lib.text import clip
from escalations.rendering.text import left_out, plural
from escalations.viewer.sources import Source, picture_url

_MAX_PICTURES = 20


def render_picture(url: str, label: str) -> SafeString:
    """A picture that links to itself. `url` is a path on this server, and `label` is the picture's description."""
    template = '<a class="picture" href="{0}" data-picture><img src="{0}" alt="{1}" loading="lazy"></a>'
    return format_html(template, url, mark(clip(label, 200), one_line=True))


def pictures_html(pictures: list[Picture], source: Source | None, label: str = "") -> str:
    """Show the pictures that were found in a record. Without the record they have no URL, and are only named."""
    html = "".join(_picture_html(picture, source, label) for picture in pictures[:_MAX_PICTURES])
    if len(pictures) > _MAX_PICTURES:
        html += left_out(plural(len(pictures) - _MAX_PICTURES, "picture"), "")
    return f'<div class="pictures">{html}</div>' if html else ""


def _picture_html(picture: Picture, source: Source | None, label: str) -> str:
    size = filesizeformat(picture.size).replace("\xa0", " ")
    facts = f"{picture.content_type.removeprefix('image/').upper()} picture, {size}"
    if source is None:
        return format_html('<span class="badge">{}</span>', facts)
    return render_picture(picture_url(source, picture), f"{label}: {facts}" if label else facts)
