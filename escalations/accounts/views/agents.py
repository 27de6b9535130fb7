"""Agents: the hierarchy for every member; tokens and supervisors for admins."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from escalations.accounts import queries
from escalations.accounts.actions import agents, tokens
from escalations.accounts.forms import AgentForm, SupervisorForm
from escalations.accounts.middleware import PageRequest
from escalations.lib.forms import errors_on, post_data, render_form
from escalations.lib.links import absolute_url
from escalations.models import Actor, Queue, Role, Token
from escalations.submissions.receipts import attach_secret

_CURL = """curl %s \\
  -H "Authorization: Bearer %s" \\
  -H "Content-Type: application/json" \\
  -d '{"brief": "Send the March invoices", "error": "401 Unauthorized"}'"""


@require_safe
def hierarchy(request: PageRequest) -> HttpResponse:
    context = {
        "hierarchies": queries.hierarchies(request.member).items(),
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
            return attach_secret(response, secret, label="The token", summary=summary, next_url=request.path)
    return _agents_page(request, queue, form)


def _agents_page(request: PageRequest, queue: Queue, form: AgentForm, **new_token: object) -> HttpResponse:
    context = {"queue": queue, "agents": queries.agents_with_tokens(queue), **new_token}
    return render_form(request, "accounts/queue_agents.html", form, **context)


def supervisor(request: PageRequest, name: str, agent_id: int) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    agent = get_object_or_404(queue.agents, pk=agent_id)
    form = SupervisorForm(request, agent)
    if form.is_valid():
        with errors_on(form):
            agents.set_supervisor(agent, form.cleaned_data["supervisor"], Actor.user(request.user))
            messages.success(request, f"{agent} now escalates to {form.cleaned_data['supervisor'] or 'the people'}.")
            return redirect("queue-agents", name)
    return render_form(request, "accounts/supervisor.html", form, queue=queue, agent=agent)


@require_POST
def revoke_token(request: PageRequest, name: str, token_id: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=token_id, agent__queue=request.member.queue(name, Role.ADMIN))
    tokens.revoke_token(token, Actor.user(request.user))
    messages.success(request, f"The token of {token.agent} that ends in {token.hint} is revoked.")
    return redirect("queue-agents", name)
