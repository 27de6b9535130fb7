"""The request URL, to which Slack posts signed payloads."""

import hmac
import json
import re

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from escalations import clock
from escalations.models.slack import SlackApp
from escalations.slack.dispatch import WrongApp, dispatch

_MAX_SKEW_SECONDS = 5 * 60


@csrf_exempt
@login_not_required
@require_POST
def receive(request: HttpRequest) -> HttpResponse:
    if request.content_type != "application/x-www-form-urlencoded":
        return _refuse(400, "Slack posts a URL-encoded form.")
    if request.body.startswith(b"ssl_check=1") or b"&ssl_check=1" in request.body:
        return HttpResponse()  # Slack is checking the certificate.
    timestamp = request.headers.get("X-Slack-Request-Timestamp", "")
    if not re.fullmatch("[0-9]{1,12}", timestamp) or abs(clock.now().timestamp() - int(timestamp)) > _MAX_SKEW_SECONDS:
        return _refuse(401, "The timestamp is missing, or more than 5 minutes from this server's clock.")
    apps = [app for app in SlackApp.objects.filter(socket_mode=False) if _is_signed(request, timestamp, app)]
    if not apps:
        return _refuse(401, "The signature matches no queue's signing secret.")
    try:
        payload = json.loads(request.POST.get("payload", ""))
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        return _refuse(400, "The field `payload` must be a JSON object.")
    try:
        body = dispatch(apps, payload)
    except WrongApp:
        return _refuse(403, "The payload is from another workspace or app.")
    return JsonResponse(body) if body else HttpResponse()


def _is_signed(request: HttpRequest, timestamp: str, app: SlackApp) -> bool:
    if not app.signing_secret:  # It was saved under another secret key.
        return False
    digest = hmac.digest(app.signing_secret.encode(), b"v0:%b:%b" % (timestamp.encode(), request.body), "sha256")
    return constant_time_compare(f"v0={digest.hex()}", request.headers.get("X-Slack-Signature", ""))


def _refuse(status: int, reason: str) -> HttpResponse:
    return HttpResponse(reason, status=status, content_type="text/plain")
