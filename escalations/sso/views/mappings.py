"""A queue's settings for single sign-on."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from escalations.accounts.middleware import PageRequest
from escalations.accounts.queries import passwords_are_on
from escalations.accounts.views.lists import list_url, page_by_name
from escalations.lib.forms import errors_as_messages, errors_on, post_data, render_form
from escalations.models import Actor, Role, User
from escalations.sso import queries
from escalations.sso.actions import roles
from escalations.sso.forms import MappingForm
from escalations.sso.views.logins import CLAIMS_KEY


def mappings(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    form = MappingForm(post_data(request))
    if form.is_valid():
        with errors_on(form):
            roles.map_group(queue, actor=Actor.user(request.user), **form.cleaned_data)
            message = "People in {group} are {role}s from their next login.".format_map(form.cleaned_data)
            messages.success(request, message)
            return redirect("queue-sso", name)
    # Whoever keeps a role here after leaving every group.
    manual = queue.memberships.exclude(mapped_role__manual_role="").values("user")
    return render_form(
        request,
        "sso/mappings.html",
        form,
        queue=queue,
        issuer=settings.OIDC_ISSUER,
        redirect_uri=queries.redirect_uri(request),
        passwords_are_on=passwords_are_on(),
        mappings=queue.group_mappings.order_by("claim", "group"),
        page=page_by_name(request, queries.linked_users().filter(pk__in=manual), "username"),
        own_claims=request.session.get(CLAIMS_KEY),
    )


@require_POST
def remove_mapping(request: PageRequest, name: str, mapping_id: int) -> HttpResponse:
    mapping = get_object_or_404(request.member.queue(name, Role.ADMIN).group_mappings, pk=mapping_id)
    with errors_as_messages(request):
        roles.unmap_group(mapping, Actor.user(request.user))
        messages.success(request, f"People in {mapping.group} lose its role at their next login.")
    return redirect("queue-sso", name)


@require_POST
def follow_groups(request: PageRequest, name: str, user_id: int) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    user = get_object_or_404(User, pk=user_id, memberships__queue=queue)
    with errors_as_messages(request):
        roles.follow_groups(queue, user, Actor.user(request.user))
        messages.success(request, f"From their next login, the groups of {user} decide their role in {queue}.")
    return redirect(list_url(request, "queue-sso", name))
