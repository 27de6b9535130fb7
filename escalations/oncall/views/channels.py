"""A queue's channels, a person's contact channels, and the delivery log."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from escalations.accounts.middleware import PageRequest
from escalations.lib.forms import errors_on, post_data
from escalations.models import Actor, Queue, Role, User
from escalations.models.oncall import Channel, Message
from escalations.oncall.actions import channels
from escalations.oncall.actions.schedules import set_time_zone
from escalations.oncall.forms import ChannelChangeForm, ChannelForm, TimeZoneForm
from escalations.oncall.queries.messages import channels_for, log_of

LOG_PAGE = 50


def queue_channels(request: PageRequest, queue_name: str) -> HttpResponse:
    queue = request.member.queue(queue_name, Role.ADMIN)
    return _list_and_add(request, queue, "oncall/queue_channels.html", {"queue": queue})


def my_channels(request: PageRequest) -> HttpResponse:
    zone_form = TimeZoneForm(initial={"time_zone": request.user.time_zone})
    return _list_and_add(request, request.user, "oncall/my_channels.html", {"zone_form": zone_form})


@require_POST
def my_time_zone(request: PageRequest) -> HttpResponse:
    form = TimeZoneForm(request.POST)
    if form.is_valid():
        set_time_zone(request.user, form.cleaned_data["time_zone"])
        messages.success(request, "Your time zone is saved.")
    else:
        messages.error(request, "Choose a time zone from the list.")
    return redirect("my-channels")


def detail(request: PageRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(channels_for(request.member), pk=pk)
    form = _change_form(channel, post_data(request))
    if form.is_valid():
        channels.change_channel(channel, Actor.user(request.user), **{"every_event": False, **form.cleaned_data})
        messages.success(request, "The channel is saved.")
        return redirect(channel)
    return _channel_page(request, channel, form)


@require_POST
def test(request: PageRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(channels_for(request.member), pk=pk)
    channels.send_test(channel, Actor.user(request.user))
    messages.success(request, "A test is on its way. The log shows how it went.")
    return redirect(channel)


@require_POST
def remove(request: PageRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(channels_for(request.member), pk=pk)
    channels.remove_channel(channel, Actor.user(request.user))
    messages.success(request, f"{channel} is removed.")
    return redirect(_list_url(channel))


def _list_and_add(request: PageRequest, owner: Queue | User, template: str, context: dict[str, Any]) -> HttpResponse:
    form = ChannelForm(post_data(request))
    if isinstance(owner, User):
        del form.fields["every_event"]
    if form.is_valid():
        with errors_on(form):
            channel = channels.add_channel(owner, actor=Actor.user(request.user), **form.cleaned_data)
            if channel.secret:  # Shown in this answer alone, so that it rests in no session or cookie.
                return _channel_page(request, channel, _change_form(channel, None), secret=channel.secret)
            messages.success(request, f"{channel} is added. Send it a test.")
            return redirect(channel)
    context |= {"form": form, "channels": _listed(owner), **_gaps_in_settings()}
    return render(request, template, context, status=422 if form.errors else 200)


def _listed(owner: Queue | User) -> QuerySet[Channel]:
    error = Subquery(Message.objects.filter(channel=OuterRef("pk"), tries__gt=0).order_by("-id").values("error")[:1])
    return owner.channels.exclude(state=Channel.State.REMOVED).annotate(latest_error=error).order_by("id")


def _change_form(channel: Channel, data: Any) -> ChannelChangeForm:
    form = ChannelChangeForm(data, initial={"name": channel.name, "every_event": channel.every_event})
    if channel.kind != "webhook" or channel.queue is None:
        del form.fields["every_event"]
    return form


def _channel_page(request: PageRequest, channel: Channel, form: ChannelChangeForm, secret: str = "") -> HttpResponse:
    log = Paginator(log_of(channel), LOG_PAGE).get_page(request.GET.get("page"))
    context = {
        "channel": channel,
        "queue": channel.queue,
        "layout": "settings/base.html" if channel.queue else "page.html",
        "list_url": _list_url(channel),
        "form": form,
        "secret": secret,
        "log": log,
        "is_busy": any(message.state == Message.State.PENDING for message in log),
    }
    template = "oncall/_log.html" if request.htmx.target == "delivery-log" else "oncall/channel.html"
    return render(request, template, context, status=422 if form.errors else 200)


def _list_url(channel: Channel) -> str:
    return reverse("queue-channels", args=[channel.queue.name]) if channel.queue else reverse("my-channels")


def _gaps_in_settings() -> dict[str, Any]:
    return {
        "can_email": settings.EMAIL_CONFIGURED,
        "guessed_url": "" if settings.BASE_URL_IS_SET else settings.BASE_URL,
    }
