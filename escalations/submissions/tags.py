"""Replaces Django's `{% csrf_token %}`, so that no template can leave its form unprotected."""

from django import template
from django.template.defaulttags import CsrfTokenNode
from django.utils.html import format_html

from escalations.submissions.keys import MARKER

register = template.Library()


@register.simple_tag(takes_context=True)
def csrf_token(context: template.Context) -> str:
    field = CsrfTokenNode().render(context)
    return field and format_html('{}<input type="hidden" name="{}" value="">', field, MARKER)
