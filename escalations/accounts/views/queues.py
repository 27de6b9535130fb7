"""A user's queues, and each queue's members and invitations."""

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from escalations.accounts import queries
from escalations.accounts.actions import invitations, lockouts, members, users
from escalations.accounts.addresses import address_key
from escalations.accounts.forms import InvitationForm, QueueForm
from escalations.accounts.middleware import PageRequest
from escalations.accounts.views.lists import list_url, page_by_name
from escalations.lib.exceptions import Invalid
from escalations.lib.forms import errors_as_messages, errors_on, post_data, render_form
from escalations.lib.links import absolute_url
from escalations.lib.pagination import PAGE_SIZE, page_or_404, paginate
from escalations.models import Actor, Queue, Role, User
from escalations.oncall.queries.commitments import get_commitments
from escalations.submissions.receipts import attach_secret

_REJOINS = " They rejoin at their next single sign-on if they are in a mapped group."


def queues(request: PageRequest) -> HttpResponse:
    form = QueueForm(post_data(request))
    if form.is_bound and not request.member.is_admin:
        raise PermissionDenied("Only an admin may create a queue.")
    if form.is_valid():
        with errors_on(form):
            queue = members.create_queue(form.cleaned_data["name"], Actor.user(request.user), admin=request.user)
            messages.success(request, f"The queue {queue} is ready. Invite its people, and give its agents tokens.")
            return redirect("queue-members", queue.name)
    # The sidebar links to one queue's settings: use the first that they administer.
    first = next((queue for queue in request.member.queues if request.member.has(Role.ADMIN, queue.pk)), None)
    return render_form(request, "accounts/queues.html", form, queue=first)


def queue_members(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    form = InvitationForm(post_data(request))
    link = None
    if form.is_valid():
        path = invitations.invite(queue, form.cleaned_data["role"], form.cleaned_data["label"], request.user)
        link = absolute_url(path, request)
        form = InvitationForm()
    people = User.objects.filter(memberships__queue=queue).annotate(
        role=F("memberships__role"), is_mapped=F("memberships__mapped_role__pk")
    )
    response = render_form(
        request,
        "accounts/members.html",
        form,
        queue=queue,
        link=link,
        days=invitations.LIFETIME.days,
        roles=Role.choices,
        page=page_by_name(request, people, "username"),
        locked_addresses=queries.locked_out_addresses()[:PAGE_SIZE],
        locked_out=queries.locked_out_names(queue),
        invitations=paginate(queries.pending_invitations(queue).select_related("created_by"), None, PAGE_SIZE),
    )
    if link:
        summary = f"An invitation for an {request.POST['role']} was created."
        attach_secret(response, link, label="The invitation link", summary=summary, next_url=request.path)
    return response


@require_POST
def change_role(request: PageRequest, name: str, user_id: int) -> HttpResponse:
    queue, user = _get_member_or_404(request, name, user_id)
    role = request.POST.get("role", "")
    with errors_as_messages(request):
        if role not in Role.values:
            raise Invalid.at("/role", f"A role is one of: {', '.join(Role.values)}.")
        if role == Role.AUDITOR and (confirmation := _confirm_leaving_on_call(request, queue, user, role)):
            return confirmation
        was_operator = queries.get_operators(queue.pk).contains(user)
        members.set_role(queue, user, role, Actor.user(request.user), may_add=False)
        message = f"{user} is now an {role}."
        if _mappings_apply(queue, user):
            message += " That role is now given by hand: their groups can raise it at a login, but not lower it."
        if not was_operator and (rotations := get_commitments(queue, user).rotations):
            message += f" They take their turn again in {', '.join(map(str, rotations))}."
        messages.success(request, message)
        if user == request.user and role != Role.ADMIN:
            return redirect("queues")
    return redirect(list_url(request, "queue-members", name))


@require_POST
def remove_member(request: PageRequest, name: str, user_id: int) -> HttpResponse:
    queue, user = _get_member_or_404(request, name, user_id)
    with errors_as_messages(request):
        if confirmation := _confirm_leaving_on_call(request, queue, user, role=None):
            return confirmation
        rejoins = _REJOINS if _mappings_apply(queue, user) else ""
        members.remove_member(queue, user, Actor.user(request.user))
        messages.success(request, f"{user} is no longer a member of {queue}.{rejoins}")
        if user == request.user:
            return redirect("queues")
    return redirect(list_url(request, "queue-members", name))


@require_POST
def unlock_member(request: PageRequest, name: str, user_id: int) -> HttpResponse:
    queue, user = _get_member_or_404(request, name, user_id)
    users.unlock(user, Actor.user(request.user), queue)
    unless = ", except from a locked-out address" if queries.locked_out_addresses().exists() else ""
    messages.success(request, f"{user} can log in again{unless}.")
    return redirect(list_url(request, "queue-members", name))


@require_POST
def unlock_address(request: PageRequest, name: str) -> HttpResponse:
    """An address belongs to no queue, so an admin of any queue may unlock it."""
    request.member.queue(name, Role.ADMIN)
    address = address_key(request.POST.get("address", ""))
    if lockouts.unlock_address(address, Actor.user(request.user)):
        messages.success(request, f"People can log in from {address} again.")
    else:
        messages.error(request, "That address isn't locked out.")
    return redirect(list_url(request, "queue-members", name))


@require_safe
def queue_invitations(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    page = page_or_404(request, queries.pending_invitations(queue).select_related("created_by"))
    return render(request, "accounts/invitations.html", {"queue": queue, "invitations": page})


@require_POST
def revoke_invitation(request: PageRequest, name: str, invitation_id: int) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    if members.revoke_invitation(get_object_or_404(queue.invitations, pk=invitation_id), Actor.user(request.user)):
        messages.success(request, "The invitation is revoked.")
    else:
        messages.error(request, "The invitation was already used, revoked or expired. Check the list of members.")
    route = "queue-invitations" if "from_invitations" in request.POST else "queue-members"
    return redirect(list_url(request, route, name))


def _confirm_leaving_on_call(request: PageRequest, queue: Queue, user: User, role: str | None) -> HttpResponse | None:
    """The page that shows what on-call loses with the user, unless that is nothing or the admin has confirmed it."""
    if "confirmed" in request.POST or not (commitments := get_commitments(queue, user)):
        return None
    members.require_another_admin(queue, user)
    context = {"queue": queue, "person": user, "role": role, "commitments": commitments}
    return render(request, "oncall/confirm_leaving.html", context)


def _mappings_apply(queue: Queue, user: User) -> bool:
    """A role given by hand may hide a mapped one, which shows only at their next login."""
    return user.identities.filter(issuer=settings.OIDC_ISSUER).exists() and queue.group_mappings.exists()


def _get_member_or_404(request: PageRequest, name: str, user_id: int) -> tuple[Queue, User]:
    queue = request.member.queue(name, Role.ADMIN)
    return queue, get_object_or_404(User, pk=user_id, memberships__queue=queue)
