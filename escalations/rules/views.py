"""Making rules and looking after them."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from escalations import clock
from escalations.accounts.middleware import PageRequest
from escalations.cases.queries import get_case_or_404
from escalations.lib.exceptions import Invalid
from escalations.lib.forms import post_data
from escalations.lib.pagination import page_or_404
from escalations.models import Escalation, Role
from escalations.models.incidents import Rule
from escalations.rules import actions, queries
from escalations.rules.backtest import run_backtest
from escalations.rules.forms import LimitsForm, RuleForm


@require_safe
def index(request: PageRequest) -> HttpResponse:
    visible, expired = queries.visible_rules(request.member).defer("masked_content"), "expired" in request.GET
    shown = visible.filter(expires_at__lte=clock.now()) if expired else visible.filter(expires_at__gt=clock.now())
    suggestions = queries.suggestions(request.member.queue_ids_as(Role.OPERATOR))
    context = {"page": page_or_404(request, shown), "expired": expired, "suggestions": suggestions}
    return render(request, "rules/list.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def new(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id, Role.OPERATOR)
    form = RuleForm(escalation, post_data(request))
    try:
        draft = actions.build_rule(escalation, request.user, form.terms)
    except Invalid as invalid:
        messages.error(request, str(invalid))
        return redirect(escalation)
    if form.is_valid() and "preview" not in request.POST:
        rule = actions.create_rule(escalation, request.user, form.terms)
        messages.success(request, f"Rule {rule.pk} is in force.")
        return redirect(rule)
    context = {
        "form": form,
        "rule": draft,
        "escalation": escalation,
        "incident_id": escalation.incident_id,
        "backtest": None if form.errors else run_backtest(draft),
        "rivals": actions.replaced_by(draft).select_related("author"),
    }
    template = "rules/_backtest.html" if request.htmx else "rules/new.html"
    return render(request, template, context, status=422 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
def show(request: PageRequest, pk: int) -> HttpResponse:
    """A POST renews it."""
    renewing = request.method == "POST"
    rule = _find(request, pk, Role.OPERATOR if renewing else Role.AUDITOR)
    form = LimitsForm(request.POST if renewing else None, initial={"hourly_limit": rule.hourly_limit})
    if form.is_valid():
        actions.renew(rule, request.user, **form.cleaned_data)
        messages.success(request, f"Rule {rule.pk} is in force, in your name.")
        return redirect(rule)
    context = {
        "rule": rule,
        "form": form,
        "source_id": Escalation.objects.filter(pk=rule.source_id or 0).values_list("public_id", flat=True).first(),
        "page": page_or_404(request, Escalation.objects.filter(rule_hit__rule=rule).for_list()),
        "may_act": request.member.has(Role.OPERATOR, rule.queue_id),
    }
    return render(request, "rules/detail.html", context, status=422 if form.errors else 200)


@require_POST
def suspend(request: PageRequest, pk: int) -> HttpResponse:
    rule = _find(request, pk, Role.OPERATOR)
    actions.suspend(rule, request.user)
    return redirect(rule)


@require_POST
def end(request: PageRequest, pk: int) -> HttpResponse:
    rule = _find(request, pk, Role.OPERATOR)
    actions.end(rule, request.user)
    return redirect(rule)


def _find(request: PageRequest, pk: int, role: Role) -> Rule:
    rule = get_object_or_404(queries.visible_rules(request.member), pk=pk)
    request.member.require(role, rule.queue_id)
    return rule
