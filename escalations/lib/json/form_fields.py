"""Form fields that edit one JSON value each. An unedited field returns its original value."""

from typing import Any

from django import forms
from django.utils.text import normalize_newlines

from escalations.lib.exceptions import Invalid, InvalidJSON
from escalations.lib.json import codec, parsing
from escalations.lib.json.diff import ABSENT
from escalations.lib.redaction import redact
from escalations.lib.text import storable

MAX_EDITABLE = 100_000


def textarea(rows: int = 2, **attrs: Any) -> forms.Textarea:
    return forms.Textarea({"rows": rows, **attrs})


def _parse_json(text: str) -> Any:
    try:
        return parsing.parse_text(text, finite=True)[0]
    except (InvalidJSON, Invalid) as error:
        raise forms.ValidationError(str(error)) from None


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
        except forms.ValidationError:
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
        return next(iter(matches.values())) if matches else super().parse(text)


class FreeField(ValueField):
    """Accepts JSON, or else plain text."""

    def make_widget(self) -> forms.Widget:
        return textarea(3)

    def format(self, value: Any) -> str:
        round_trips = TextField.can_edit(value) and not _looks_like_json(value)
        return str(value) if round_trips else super().format(value)

    def parse(self, text: str) -> Any:
        return super().parse(text) if _looks_like_json(text) or not text.strip() else text


def build_field(value: Any, **options: Any) -> ValueField:
    """Build a field that preserves the value's type."""
    if isinstance(value, bool):
        return OptionField(value, among=[True, False], **options)
    for field_class in (TextField, NumberField):
        if field_class.can_edit(value):
            return field_class(value, **options)
    return ValueField(value, **options)


def _option_label(value: Any) -> str:
    return ("Yes" if value else "No") if isinstance(value, bool) else codec.as_text(value)


def _looks_like_json(text: str) -> bool:
    """A broken object or list counts, so that it gets an error instead of being sent as text."""
    if text.lstrip().startswith(("{", "[")):
        return True
    try:
        _parse_json(text)
    except forms.ValidationError:
        return False
    return True
