"""Agents: the hierarchy for every member; tokens and supervisors for admins."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from escalations.actions import agents, tokens
from escalations.models import Actor, Agent, Role, Token
from escalations.queries import accounts
from escalations.web.access import PageRequest
from escalations.web.accounts.addresses import base_url
from escalations.web.accounts.forms import AgentForm, refusals_on, render_form, submitted

_CURL = """curl %s/api/v1/escalations \\
  -H "Authorization: Bearer %s" \\
  -H "Content-Type: application/json" \\
  -d '{"brief": "Send the March invoices", "error": "401 Unauthorized"}'"""


class SupervisorForm(forms.Form):
    def __init__(self, request: PageRequest, agent: Agent) -> None:
        super().__init__(submitted(request), initial={"supervisor": agent.supervisor_id})
        self.fields["supervisor"] = forms.ModelChoiceField(
            agent.queue.agents.exclude(pk=agent.pk).order_by("name"),
            required=False,
            empty_label="None: straight to the people",
            help_text="It gets this agent's failures and questions first. Approvals always go to the people.",
            error_messages={"invalid_choice": "A supervisor must be another agent of the same queue."},
        )


@require_safe
def hierarchy(request: PageRequest) -> HttpResponse:
    context = {
        "hierarchies": accounts.hierarchies(request.member).items(),
        "administered": request.member.queue_ids_as(Role.ADMIN),
    }
    return render(request, "accounts/agents.html", context)


def queue_agents(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    form, holder, secret = AgentForm(submitted(request)), None, None
    if form.is_valid():
        with refusals_on(form):
            holder, secret = agents.create_agent_token(queue, form.cleaned_data["name"], Actor.user(request.user))
            form = AgentForm()
    context = {"queue": queue, "holder": holder, "secret": secret, "curl": _CURL % (base_url(request), secret)}
    return render_form(
        request, "accounts/queue_agents.html", form, agents=accounts.agents_with_tokens(queue), **context
    )


def supervisor(request: PageRequest, name: str, agent_id: int) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    agent = get_object_or_404(queue.agents, pk=agent_id)
    form = SupervisorForm(request, agent)
    if form.is_valid():
        with refusals_on(form):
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
