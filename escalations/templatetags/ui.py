"""Tags and filters that every page shares: `{% load ui %}`."""

from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from escalations.lib.invisible import mark
from escalations.lib.json import codec
from escalations.lib.pictures import label_pictures
from escalations.lib.text import storable
from escalations.rendering.text import marked_html
from escalations.rendering.values import render_value
from escalations.templatetags._icons import ICONS

register = template.Library()

_UNITS = (("y", 365 * 86400), ("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
_BLANK = "–"


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="{}"/></svg>', ICONS[name])


@register.simple_tag
@cache
def severity(level: str, label: bool = True) -> SafeString:
    """A severity's icon and name. Without `label`, only the tooltip and screen readers give the name."""
    name = level.capitalize()
    text = name if label else format_html('<span class="visually-hidden">{}</span>', name)
    symbol = icon(f"severity-{level}")
    return format_html('<span class="severity {}" title="{} severity">{}{}</span>', level, name, symbol, text)


@register.simple_tag(takes_context=True)
def nav_link(
    context: template.Context, name: str, label: str, symbol: str = "", current: bool = False, queue: object = None
) -> SafeString:
    """Link to a named URL, marked as current on pages at or under it."""
    url = reverse(name, args=[str(queue)] if queue else [])
    path = context["request"].path
    current = current or path == url or (url != "/" and path.startswith(url))
    aria = mark_safe(' aria-current="page"' if current else "")
    return format_html('<a class="nav-link" href="{}"{}>{}{}</a>', url, aria, icon(symbol) if symbol else "", label)


@register.filter
def ago(moment: datetime | None) -> str:
    """Format as "5m ago" or "in 2h", with the exact time on hover. times.js updates it in the same format."""
    if not moment:
        return _BLANK
    seconds = (timezone.now() - moment).total_seconds()
    if abs(seconds) < 60:
        text = "just now" if seconds > -2 else "in under 1m"
    else:
        span = next(f"{int(abs(seconds) // size)}{unit}" for unit, size in _UNITS if abs(seconds) >= size)
        text = f"{span} ago" if seconds > 0 else f"in {span}"
    return format_html('<time datetime="{}" title="{}" data-relative>{}</time>', moment.isoformat(), _at(moment), text)


@register.filter
def exact(moment: datetime | None) -> str:
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(), _at(moment)) if moment else _BLANK


def _at(moment: datetime) -> str:
    return timezone.localtime(moment).strftime("%Y-%m-%d %H:%M:%S %Z")


@register.filter
def duration(length: timedelta | float | None) -> str:
    """Seconds or a timedelta in its two largest units: "1h 5m"."""
    if not isinstance(length, timedelta | int | float):
        return _BLANK
    seconds = abs(length.total_seconds() if isinstance(length, timedelta) else length)
    if 0 < seconds < 1:
        return f"{seconds * 1000:.0f}ms"
    remainder = round(seconds)
    parts: list[str] = []
    for unit, size in _UNITS:
        count, remainder = divmod(remainder, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return " ".join(parts[:2]).strip() or "0s"


@register.filter
def money(dollars: Decimal | float | None) -> str:
    """Dollars and cents, with more places for the fractions of a cent that one call costs."""
    if not isinstance(dollars, Decimal | int | float):
        return _BLANK
    return f"${dollars:.4f}" if 0 < dollars < 0.01 else f"${dollars:,.2f}"


@register.filter
def number(count: float | None) -> str:
    return f"{count:,}" if isinstance(count, int | float) else _BLANK


@register.filter
def percent(share: float | None) -> str:
    return f"{share:.0%}" if isinstance(share, int | float) else _BLANK


@register.filter
def words(code: object) -> str:
    """A code such as `budget_exhausted` as "Budget exhausted"."""
    return str(code or "").replace("_", " ").replace(".", " ").capitalize()


@register.filter
def clip(value: object, limit: int = 200) -> str:
    """Truncate, and replace unencodable characters. Unlike `truncatechars`, it never scans the rest."""
    text = "" if value is None else str(value)
    return storable(text if len(text) <= limit else text[: limit - 1].rstrip() + "…")


@register.filter
def visible(value: object) -> str:
    """Replace each invisible character with a marker. The result is plain text, so it also suits an attribute."""
    return mark("" if value is None else str(value))


@register.filter
def highlight_markers(marked: str) -> SafeString:
    return mark_safe(marked_html(marked))


@register.filter
def pretty_json(value: object, limit: int = 20_000) -> str:
    """Indented JSON for a `<pre>`, clipped. Its pictures are only named, so that they don't crowd out the rest."""
    return clip(label_pictures(codec.dumps(value, indent=2)), limit)


@register.filter
def readable(value: object, budget: int = 30_000) -> SafeString:
    """Any JSON value as keys and values, in about `budget` bytes of HTML. Its pictures are only named."""
    return render_value(value, budget=budget)
