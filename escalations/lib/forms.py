from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from escalations.lib.exceptions import Invalid


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


def post_data(request: HttpRequest) -> Any:
    """The data to bind a form to. An empty POST is still a submission."""
    return request.POST if request.method == "POST" else None


def render_form(request: HttpRequest, template: str, form: forms.BaseForm, **context: Any) -> HttpResponse:
    return render(request, template, {"form": form, **context}, status=422 if form.errors else 200)


@contextmanager
def errors_on(form: forms.BaseForm) -> Iterator[None]:
    """Catch `Invalid`, and add each of its errors to the field that it names."""
    try:
        yield
    except Invalid as invalid:
        for error in invalid.errors:
            field = error.pointer.removeprefix("/")
            form.add_error(field if field in form.fields else None, error.detail)


@contextmanager
def errors_as_messages(request: HttpRequest) -> Iterator[None]:
    """Catch `Invalid` and show it as a message, for a button that has no form."""
    try:
        yield
    except Invalid as invalid:
        messages.error(request, str(invalid))
