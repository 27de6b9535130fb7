"""A queue's Slack settings."""

import json

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from escalations.accounts.middleware import PageRequest
from escalations.lib.forms import errors_on, post_data
from escalations.lib.links import absolute_url
from escalations.models import Actor, Queue, Role
from escalations.models.oncall import Channel
from escalations.models.slack import SlackApp
from escalations.oncall.actions import channels
from escalations.slack import manifest, setup
from escalations.slack.forms import SlackChannelForm, TokensForm
from escalations.slack.socket_mode import leases

_CHANNEL_KIND = "slack-app"


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    app = SlackApp.objects.filter(queue=queue).first()
    form = TokensForm(post_data(request), app, socket_mode=_wants_socket_mode(request, app))
    if form.is_valid():
        with errors_on(form):
            setup.connect_app(queue, Actor.user(request.user), **form.cleaned_data)
            messages.success(request, "Saved. Slack accepted the bot token.")
            return redirect("queue-slack", queue.name)
    return _page(request, queue, app, form, SlackChannelForm())


@require_POST
def add_channel(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    app = get_object_or_404(SlackApp, queue=queue)
    actor = Actor.user(request.user)
    form = SlackChannelForm(request.POST)
    if form.is_valid():
        with errors_on(form), transaction.atomic():
            channel = channels.add_channel(queue, _CHANNEL_KIND, actor=actor, **form.cleaned_data)
            channels.send_test(channel, actor)
            messages.success(request, "The channel is added, and a test is on its way. The log shows how it went.")
            return redirect(channel)
    return _page(request, queue, app, TokensForm(None, app, socket_mode=app.socket_mode), form)


@require_POST
def disconnect(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    setup.disconnect_app(queue, Actor.user(request.user))
    messages.success(request, "Slack is disconnected, and its tokens are deleted.")
    return redirect("queue-slack", queue.name)


def _wants_socket_mode(request: PageRequest, app: SlackApp | None) -> bool:
    chosen = request.GET.get("transport")
    return chosen != "http" if chosen else app is None or app.socket_mode


def _page(
    request: PageRequest, queue: Queue, app: SlackApp | None, form: TokensForm, channel_form: SlackChannelForm
) -> HttpResponse:
    socket_mode = "app_token" in form.fields
    request_url = absolute_url(reverse("slack-interactions"), request)
    document = manifest.build_manifest(None if socket_mode else request_url)
    leased = leases.leased_app(app.app_id) if app and app.socket_mode else None
    context = {
        "queue": queue,
        "app": app,
        "is_unreadable": app and not app.bot_token,
        "socket": leased if leased and leases.is_held(leased) else None,
        "socket_mode": socket_mode,
        "request_url": request_url,
        "is_https": request_url.startswith("https://"),
        "guessed_url": None if settings.BASE_URL_IS_SET else settings.BASE_URL,
        "manifest": json.dumps(document, indent=2),
        "create_url": manifest.create_app_url(document),
        "channels": _list_channels(queue),
        "form": form,
        "channel_form": channel_form,
    }
    return render(request, "slack/settings.html", context, status=422 if form.errors or channel_form.errors else 200)


def _list_channels(queue: Queue) -> QuerySet[Channel]:
    return queue.channels.filter(kind=_CHANNEL_KIND).exclude(state=Channel.State.REMOVED).order_by("pk")
