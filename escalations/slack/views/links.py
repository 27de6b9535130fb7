"""A person's own Slack links."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from escalations.accounts.middleware import PageRequest
from escalations.lib.forms import errors_as_messages
from escalations.models import Actor
from escalations.models.slack import SlackApp
from escalations.slack import linking


@require_http_methods(["GET", "HEAD", "POST"])
def confirm(request: PageRequest, secret: str) -> HttpResponse:
    offer = linking.find_offer(secret)
    if offer is None:
        return render(request, "accounts/dead_link.html", {"reason": linking.DEAD_OFFER}, status=404)
    if request.method != "POST":
        return render(request, "slack/link.html", {"offer": offer})
    with errors_as_messages(request):
        linking.accept_offer(offer, request.user)
        messages.success(request, "Your Slack user is linked. Go back to Slack and click the button again.")
    return redirect("my-slack")


@require_safe
def my_links(request: PageRequest) -> HttpResponse:
    links = request.user.slack_links.order_by("pk")
    has_app = SlackApp.objects.filter(queue_id__in=request.member.queue_ids).exists()
    return render(request, "slack/my_links.html", {"links": links, "has_app": has_app})


@require_POST
def remove(request: PageRequest, link_id: int) -> HttpResponse:
    linking.remove_link(get_object_or_404(request.user.slack_links, pk=link_id), Actor.user(request.user))
    messages.success(request, "That Slack user no longer acts as you.")
    return redirect("my-slack")
