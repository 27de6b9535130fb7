"""What a form's first submission did, and the answer that a repeat gets from that."""

from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.template.loader import render_to_string
from django_htmx.http import reswap

_TOASTS = "components/toasts_oob.html"
_REPEATED = "This form was already sent, so nothing was done again."
_UNFINISHED = (
    "This form was already sent, but that request is still running or was interrupted. "
    "Check whether it took effect. If it didn't, open the form on a new page and send it again."
)


@dataclass(frozen=True, slots=True)
class Receipt:
    summary: str = ""
    next_url: str = ""
    secret_label: str = ""
    fragment: str | None = None  # The response to htmx.
    trigger: str = ""


def attach_secret(response: HttpResponse, secret: str, *, label: str, summary: str, next_url: str) -> HttpResponse:
    """Name the secret that a response shows once. After a double click, the browser discards that response."""
    response.shown_once = (Receipt(summary, next_url, label), secret)  # type: ignore[attr-defined]
    return response


def make_receipt(request: HttpRequest, response: HttpResponse) -> tuple[Receipt, str]:
    """Return the response's receipt and its secret, if any."""
    if shown_once := getattr(response, "shown_once", None):
        return shown_once  # type: ignore[no-any-return]
    if "HX-Request" in request.headers and response.status_code == 200:
        return Receipt(fragment=response.text, trigger=response.get("HX-Trigger", "")), ""
    if isinstance(response, HttpResponseRedirect):
        return Receipt(_peek_messages(request), response.url), ""
    return Receipt(), ""


def answer_repeat(request: HttpRequest, receipt: Receipt, secret: str) -> HttpResponse:
    text = f"{_REPEATED} The first time: {receipt.summary}" if receipt.summary else _REPEATED
    if receipt.fragment is not None:
        messages.warning(request, text)
        headers = {"HX-Trigger": receipt.trigger} if receipt.trigger else {}
        return HttpResponse(receipt.fragment + render_to_string(_TOASTS, request=request), headers=headers)
    if receipt.next_url and not receipt.secret_label:
        messages.warning(request, text)
        return HttpResponseRedirect(receipt.next_url)
    return _notice(request, text, receipt, secret, status=200)


def answer_unfinished(request: HttpRequest) -> HttpResponse:
    return _notice(request, _UNFINISHED, Receipt(), "", status=409)


def _notice(request: HttpRequest, text: str, receipt: Receipt, secret: str, *, status: int) -> HttpResponse:
    if "HX-Request" in request.headers:
        messages.warning(request, text)
        return reswap(render(request, _TOASTS, status=status), "none")
    context = {"text": text, "receipt": receipt, "secret": secret}
    return render(request, "submissions/repeated.html", context, status=status)


def _peek_messages(request: HttpRequest) -> str:
    storage = messages.get_messages(request)
    text = " ".join(str(message) for message in storage)
    storage.used = False  # type: ignore[union-attr]  # Keeps them for the next page.
    return text
