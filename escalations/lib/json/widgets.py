"""A text control with a select beside it that says how its text is sent."""

from collections.abc import Mapping
from typing import Any, Self

from django import forms
from django.forms.renderers import BaseRenderer
from django.utils.safestring import SafeString


class Entry(str):
    """A control's text and its select's choice. It is a string, so forms and templates treat it as any other value."""

    mode: str | None

    def __new__(cls, text: str, mode: str | None = None) -> Self:
        entry = super().__new__(cls, text)
        entry.mode = mode
        return entry


def mode_of(text: str | None) -> str | None:
    return text.mode if isinstance(text, Entry) else None


class ModeWidget(forms.Widget):
    """Unlike a MultiWidget, it leaves the control's name as it is. The select is named `<name>-as`."""

    def __init__(self, control: forms.Widget, template_name: str, **context: Any) -> None:
        super().__init__()
        self.control = control
        self.template_name = template_name
        self.context = context

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> Entry | None:
        text = data.get(name)
        return None if text is None else Entry(text, data.get(f"{name}-as"))

    def render(
        self, name: str, value: Any, attrs: dict[str, Any] | None = None, renderer: BaseRenderer | None = None
    ) -> SafeString:
        assert renderer is not None
        control = self.control.render(name, value, self.build_attrs(self.attrs, attrs), renderer)
        context = {"control": control, "name": f"{name}-as", "mode": mode_of(value), **self.context}
        return SafeString(renderer.render(self.template_name, context))
