"""Form fields that edit one JSON value each. An unedited field returns its original value."""

import json
import math
from collections import Counter
from typing import Any

from django import forms
from django.utils.text import normalize_newlines

from escalations.lib.exceptions import Invalid, InvalidJSON
from escalations.lib.json import codec, parsing
from escalations.lib.json.diff import ABSENT
from escalations.lib.json.widgets import Entry, ModeWidget, mode_of
from escalations.lib.redaction import MASK, redact
from escalations.lib.text import clip, storable

MAX_EDITABLE = 100_000


def textarea(rows: int = 2, **attrs: Any) -> forms.Textarea:
    return forms.Textarea({"rows": rows, **attrs})


def _parse_json(text: str) -> Any:
    """Parse JSON, and refuse what wouldn't reach the agent as it was typed."""
    try:
        value = parsing.parse_text(text)[0]
    except (InvalidJSON, Invalid) as error:
        raise forms.ValidationError(str(error), code="not_json") from None
    json.loads(
        text,
        parse_int=_check_integer,
        parse_float=_check_float,
        parse_constant=_refuse_constant,
        object_pairs_hook=_check_keys,
        strict=False,
    )
    return value


def _check_integer(literal: str) -> None:
    if literal == "-0":
        raise forms.ValidationError("The number -0 would be sent as 0. Write 0 or -0.0.")


def _check_float(literal: str) -> None:
    if math.isinf(float(literal)):
        raise forms.ValidationError(f"The number {clip(literal, 40)} is too large. The limit is about 1.8e308.")


def _refuse_constant(literal: str) -> None:
    raise forms.ValidationError("JSON has no NaN or Infinity.", code="not_json")


def _check_keys(pairs: list[tuple[str, Any]]) -> None:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise forms.ValidationError(f"The key {codec.dumps(clip(key, 100))} appears more than once. Keep one.")


class ValueField(forms.Field):
    """Edits any value as JSON."""

    def __init__(self, original: Any = ABSENT, **options: Any) -> None:
        self.original = original
        options.setdefault("widget", self.make_widget())
        super().__init__(required=False, initial=self.to_text(original), **options)

    @staticmethod
    def can_edit(value: Any) -> bool:
        return len(codec.dumps(value)) <= MAX_EDITABLE

    def make_widget(self) -> forms.Widget:
        return textarea(min(self.to_text(self.original).count("\n") + 2, 14), spellcheck="false", **{"class": "mono"})

    def format(self, value: Any) -> str:
        return codec.dumps(value, indent=2)

    def parse(self, text: str) -> Any:
        return _parse_json(text) if text.strip() else ABSENT

    def to_text(self, value: Any) -> str:
        return "" if value is ABSENT else normalize_newlines(self.format(value))

    def to_prefill(self, value: Any) -> str:
        """The text that offers a value. A masked one isn't offered: nothing would restore its secret."""
        is_usable = value is not ABSENT and self.can_edit(value) and MASK not in codec.dumps(value)
        return self.to_text(value if is_usable else ABSENT)

    def clean(self, value: str | None) -> Any:
        # A browser changes every line ending, even in an unedited field.
        if value is None or (text := normalize_newlines(value)) == self.to_text(self.original):
            return self.original
        return self.parse(text)


class TextField(ValueField):
    @staticmethod
    def can_edit(value: Any) -> bool:
        # HTML can't carry NUL or a lone surrogate, so such a string is edited as JSON.
        return isinstance(value, str) and len(value) <= MAX_EDITABLE and storable(value) == value

    def make_widget(self) -> forms.Widget:
        return textarea(min(sum(len(line) // 90 + 1 for line in self.to_text(self.original).split("\n")), 10))

    def format(self, value: Any) -> str:
        return str(value)

    def parse(self, text: str) -> Any:
        return text.replace("\n", "\r\n") if "\r\n" in str(self.original) else text


class TrimmedField(TextField):
    """Text such as a date, in which surrounding white space can only be an accident."""

    def parse(self, text: str) -> Any:
        return text.strip() or ABSENT


class LinesField(TextField):
    @staticmethod
    def can_edit(value: Any) -> bool:
        return (
            isinstance(value, list)
            and all(isinstance(line, str) and line.strip() and "\n" not in line and "\r" not in line for line in value)
            and TextField.can_edit("".join(value))
        )

    def make_widget(self) -> forms.Widget:
        return textarea(min(self.to_text(self.original).count("\n") + 2, 8), placeholder="One to a line")

    def format(self, value: Any) -> str:
        return "\n".join(value)

    def parse(self, text: str) -> Any:
        return [line for line in text.split("\n") if line.strip()]


class NumberField(ValueField):
    @staticmethod
    def can_edit(value: Any) -> bool:
        return isinstance(value, int | float) and not isinstance(value, bool)

    def make_widget(self) -> forms.Widget:
        # Not type=number: a browser would round a long one.
        return forms.TextInput({"inputmode": "decimal", "autocomplete": "off", "class": "short"})

    def parse(self, text: str) -> Any:
        try:
            number = super().parse(text)
        except forms.ValidationError as error:
            if error.code != "not_json":
                raise
            number = None
        if number is ABSENT or self.can_edit(number):
            return number
        raise forms.ValidationError("Enter a number such as 1250 or 19.90, without separators or units.")


class CountField(NumberField):
    def parse(self, text: str) -> Any:
        count = super().parse(text)
        if count is ABSENT or (isinstance(count, int) and count >= 0):
            return count
        raise forms.ValidationError("Enter a whole number, 0 or more.")


class OptionField(ValueField):
    """A choice of JSON values. The browser gets each one masked."""

    def __init__(self, original: Any = ABSENT, *, among: list[Any], **options: Any) -> None:
        self.among = among
        super().__init__(original, **options)

    def make_widget(self) -> forms.Widget:
        choices = [(self.format(value), storable(_option_label(redact(value)))) for value in self.among]
        return forms.Select({"class": "short"}, [("", "–"), *choices] if self.original is ABSENT else choices)

    def format(self, value: Any) -> str:
        return codec.dumps(redact(value))

    def parse(self, text: str) -> Any:
        matches = {codec.dumps(value): value for value in self.among if self.format(value) == text}
        if len(matches) > 1:
            raise forms.ValidationError("Several options look alike once masked. Resolve it over the API instead.")
        if matches:
            return next(iter(matches.values()))
        # A page from version 1.0 has a text field for a `const`.
        return text if text and text in self.among else super().parse(text)


class FreeField(ValueField):
    """Accepts text or JSON, as the select beside it says."""

    def make_widget(self) -> forms.Widget:
        return ModeWidget(textarea(3), "forms/text_or_json.html")

    def to_text(self, value: Any) -> Entry:
        if value is ABSENT:
            return Entry("", "auto-text")
        # As text, a blank string would be no value, and a browser would change a carriage return.
        if TextField.can_edit(value) and value.strip() and "\r" not in value:
            return Entry(value, "text" if _looks_like_json(value) else "auto-text")
        return Entry(super().to_text(value), "json")

    def bound_data(self, data: str | None, initial: Any) -> Entry:
        return Entry(data or "", self._mode(data or ""))

    def clean(self, value: str | None) -> Any:
        if value is None or not value.strip():
            return ABSENT
        text = normalize_newlines(value)
        if self._mode(value) in ("text", "auto-text"):
            return text
        try:
            return self.parse(text)
        except forms.ValidationError as error:
            raise forms.ValidationError(f"{error.message} To send it as it is, choose Text.") from None

    @staticmethod
    def _mode(text: str) -> str:
        if (mode := mode_of(text)) in ("text", "json", "auto-text", "auto-json"):
            return str(mode)
        # A page from version 1.0 has no select.
        return "json" if _looks_like_json(text) else "auto-text"


class IfEmptyField(ValueField):
    """Adds a select to a field, which says what it means when empty: no value, null, "" or []."""

    def __init__(self, field: ValueField, values: list[Any], *, name: str, optional: bool) -> None:
        self.field = field
        self.values = {self._mode(value): value for value in values}
        absent = "leave out" if optional else "choose…"
        choices = [(mode, absent if value is ABSENT else f"send {mode}") for mode, value in self.values.items()]
        field.widget.attrs.setdefault("placeholder", " ")  # The stylesheet tells an empty control by its placeholder.
        super().__init__(widget=ModeWidget(field.widget, "forms/if_empty.html", label=name, choices=choices))

    def to_text(self, value: Any) -> Entry:
        if (mode := self._mode(value)) in self.values:
            return Entry("", mode)
        return Entry(self.field.to_prefill(value))

    def clean(self, value: str | None) -> Any:
        entered = self.field.clean(value)
        is_empty = entered is ABSENT or entered == []
        return self.values.get(mode_of(value) or "", entered) if is_empty else entered

    @staticmethod
    def _mode(value: Any) -> str:
        return "absent" if value is ABSENT else codec.dumps(value)


def build_field(value: Any, **options: Any) -> ValueField:
    """Build a field that preserves the value's type."""
    if isinstance(value, bool):
        return OptionField(value, among=[True, False], **options)
    for field_class in (TextField, NumberField):
        if field_class.can_edit(value):
            return field_class(value, **options)
    return ValueField(value, **options)


def _option_label(value: Any) -> str:
    if value is None or value == "":
        return "No value (null)" if value is None else 'Empty text ("")'
    return ("Yes" if value else "No") if isinstance(value, bool) else codec.as_text(value)


def _looks_like_json(text: str) -> bool:
    """A broken object or list counts, so that it gets an error instead of being sent as text."""
    if text.lstrip().startswith(("{", "[")):
        return True
    try:
        parsing.parse_text(text, finite=True)
    except (InvalidJSON, Invalid):
        return False
    return True
