"""Agents: the hierarchy for every member; tokens and supervisors for admins."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from escalations.accounts import queries
from escalations.accounts.actions import agents, tokens
from escalations.accounts.forms import AgentForm, SupervisorForm
from escalations.accounts.hierarchy import nodes_by_queue, tree_order
from escalations.accounts.middleware import PageRequest
from escalations.accounts.views.lists import list_url, page_by_name, search, search_text
from escalations.lib.forms import errors_on, post_data, render_form
from escalations.lib.links import absolute_url
from escalations.lib.pagination import PAGE_SIZE, page_or_404
from escalations.models import Actor, Agent, Queue, Role, Token
from escalations.submissions.receipts import attach_secret

_CURL = """curl %s \\
  -H "Authorization: Bearer %s" \\
  -H "Content-Type: application/json" \\
  -d '{"brief": "Send the March invoices", "error": "401 Unauthorized"}'"""


@require_safe
def hierarchy(request: PageRequest) -> HttpResponse:
    visible = Agent.objects.filter(queue_id__in=request.member.queue_ids)
    order = tree_order(search(request, visible, "name"))
    ids = [str(pk) for pk, _ in order]
    cursor = request.GET.get("cursor")  # The id of the page's first agent.
    if cursor and cursor not in ids:
        raise Http404
    start = ids.index(cursor) if cursor else 0
    end = start + PAGE_SIZE
    nodes = nodes_by_queue(dict(order[start:end]))
    if not cursor and not search_text(request):
        in_use = set(visible.values_list("queue", flat=True).distinct())
        nodes |= {queue: [] for queue in request.member.queues if queue.pk not in in_use}
    context = {
        "hierarchies": [(queue, nodes[queue]) for queue in request.member.queues if queue in nodes],
        "next_cursor": ids[end] if end < len(ids) else None,
        "has_agents": bool(ids),
        "administered": request.member.queue_ids_with_role(Role.ADMIN),
    }
    return render(request, "accounts/agents.html", context)


def queue_agents(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    form = AgentForm(post_data(request))
    if form.is_valid():
        agent_name = form.cleaned_data["name"]
        if "separate" not in request.POST and (similar := queries.agents_confusable_with(queue, agent_name)):
            context = {"queue": queue, "name": agent_name, "similar": similar}
            return render(request, "accounts/similar_agent.html", context, status=409)
        with errors_on(form):
            holder, secret = agents.create_agent_token(queue, agent_name, Actor.user(request.user))
            curl = _CURL % (absolute_url(reverse("api:file_escalation"), request), secret)
            response = _agents_page(request, queue, AgentForm(), holder=holder, secret=secret, curl=curl)
            summary = f"The token of {holder} that ends in {secret[-4:]} was created."
            next_url = list_url(request, "queue-agents", name)
            return attach_secret(response, secret, label="The token", summary=summary, next_url=next_url)
    if form.errors:  # The form is below the list.
        form.fields["name"].widget.attrs["autofocus"] = True
    return _agents_page(request, queue, form)


def _agents_page(
    request: PageRequest, queue: Queue, form: AgentForm, holder: Agent | None = None, **new_token: str
) -> HttpResponse:
    listed = queries.agents_with_tokens(queue)
    page = page_by_name(request, listed, "name")
    if holder and holder not in page.items:  # Show the new token's agent, whichever page it belongs on.
        page.items.insert(0, listed.get(pk=holder.pk))
    context = {"queue": queue, "page": page, "holder": holder, "tokens_in_a_row": queries.TOKENS_IN_A_ROW}
    return render_form(request, "accounts/queue_agents.html", form, **context, **new_token)


@require_safe
def agent_tokens(request: PageRequest, name: str, agent_id: int) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    agent = get_object_or_404(queue.agents, pk=agent_id)
    page = page_or_404(request, search(request, queries.active_tokens().filter(agent=agent), "hint"))
    return render(request, "accounts/agent_tokens.html", {"queue": queue, "agent": agent, "page": page})


def supervisor(request: PageRequest, name: str, agent_id: int) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    agent = get_object_or_404(queue.agents, pk=agent_id)
    form = SupervisorForm(request, agent)
    if form.is_valid():
        with errors_on(form):
            chosen = form.cleaned_data["supervisor_name"]
            agents.set_supervisor(agent, chosen, Actor.user(request.user))
            messages.success(request, f"{agent} now escalates to {chosen or 'the people'}.")
            return redirect(list_url(request, "queue-agents", name, row=f"agent-{agent.pk}"))
    return render_form(request, "accounts/supervisor.html", form, queue=queue, agent=agent)


@require_POST
def revoke_token(request: PageRequest, name: str, token_id: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=token_id, agent__queue=request.member.queue(name, Role.ADMIN))
    tokens.revoke_token(token, Actor.user(request.user))
    messages.success(request, f"The token of {token.agent} that ends in {token.hint} is revoked.")
    if "from_agent" in request.POST:
        return redirect(list_url(request, "agent-tokens", name, token.agent_id))
    return redirect(list_url(request, "queue-agents", name, row=f"agent-{token.agent_id}"))
