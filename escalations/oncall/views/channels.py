from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from escalations.accounts.actions.users import set_time_zone
from escalations.accounts.middleware import PageRequest
from escalations.lib.forms import errors_on, post_data, render_form
from escalations.models import Actor, Queue, Role, User
from escalations.models.oncall import Channel, Message
from escalations.oncall.actions import channels
from escalations.oncall.forms.channels import ChannelChangeForm, ChannelForm, TimeZoneForm
from escalations.oncall.queries.messages import editable_channels
from escalations.submissions.receipts import attach_secret

LOG_PAGE_SIZE = 50


def queue_channels(request: PageRequest, queue_name: str) -> HttpResponse:
    queue = request.member.queue(queue_name, Role.ADMIN)
    return _list_and_add(request, queue, "oncall/queue_channels.html", queue=queue)


def my_channels(request: PageRequest) -> HttpResponse:
    zone_form = TimeZoneForm(initial={"time_zone": request.user.time_zone})
    return _list_and_add(request, request.user, "oncall/my_channels.html", zone_form=zone_form)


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
    channel = get_object_or_404(editable_channels(request.member), pk=pk)
    form = ChannelChangeForm(post_data(request), instance=channel)
    if form.is_valid():
        channels.save_channel(channel, Actor.user(request.user))
        messages.success(request, "The channel is saved.")
        return redirect(channel)
    return _channel_page(request, channel, form)


@require_POST
def test(request: PageRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(editable_channels(request.member), pk=pk)
    channels.send_test(channel, Actor.user(request.user))
    messages.success(request, "A test is on its way. The log shows how it went.")
    return redirect(channel)


@require_POST
def remove(request: PageRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(editable_channels(request.member), pk=pk)
    channels.remove_channel(channel, Actor.user(request.user))
    messages.success(request, f"{channel} is removed.")
    return redirect(_list_url(channel))


def _list_and_add(request: PageRequest, owner: Queue | User, template: str, **context: Any) -> HttpResponse:
    form = ChannelForm(post_data(request), for_person=isinstance(owner, User))
    if form.is_valid():
        with errors_on(form):
            channel = channels.add_channel(owner, actor=Actor.user(request.user), **form.cleaned_data)
            if channel.secret:  # Shown only in this response, so that no session or cookie stores it.
                return attach_secret(
                    _channel_page(request, channel, ChannelChangeForm(instance=channel), secret=channel.secret),
                    channel.secret,
                    label="The signing secret",
                    summary=f"{channel} was added.",
                    next_url=channel.get_absolute_url(),
                )
            messages.success(request, f"{channel} is added. Send it a test.")
            return redirect(channel)
    error = Subquery(Message.objects.filter(channel=OuterRef("pk"), tries__gt=0).order_by("-id").values("error")[:1])
    context |= {
        "channels": owner.channels.exclude(state=Channel.State.REMOVED).annotate(latest_error=error).order_by("id"),
        "can_email": settings.EMAIL_CONFIGURED,
        "guessed_url": "" if settings.BASE_URL_IS_SET else settings.BASE_URL,
    }
    return render_form(request, template, form, **context)


def _channel_page(request: PageRequest, channel: Channel, form: ChannelChangeForm, secret: str = "") -> HttpResponse:
    history = channel.messages.select_related("escalation", "event").defer("content").order_by("-id")
    log = Paginator(history, LOG_PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "channel": channel,
        "queue": channel.queue,
        "layout": "settings/base.html" if channel.queue else "page.html",
        "list_url": _list_url(channel),
        "secret": secret,
        "log": log,
        "has_pending": any(message.state == Message.State.PENDING for message in log),
    }
    template = "oncall/_log.html" if request.htmx.target == "delivery-log" else "oncall/channel.html"
    return render_form(request, template, form, **context)


def _list_url(channel: Channel) -> str:
    return reverse("queue-channels", args=[channel.queue.name]) if channel.queue else reverse("my-channels")
