"""What batches and rules add to other pages."""

from typing import Any

from django import template

from escalations.accounts.access import Member
from escalations.batches import queries as batch_queries
from escalations.incidents import queries as incident_queries
from escalations.models import Escalation, Role, Via
from escalations.models.incidents import Batch, BatchMember
from escalations.rules import queries as rule_queries

register = template.Library()


@register.simple_tag
def batches_needing(member: Member | None) -> list[Batch]:
    if not member or "needy_batches" not in member.present:
        return []
    return list(batch_queries.needing(member).defer("content", "masked_content")[:3])


@register.inclusion_tag("incidents/_around_case.html")
def deciding_once(escalation: Escalation, member: Member, present: set[str]) -> dict[str, Any]:
    may_act = member.has(Role.OPERATOR, escalation.queue_id)
    context = {"escalation": escalation, "may_act": may_act}
    if present & {"rules", "tried_decisions"}:
        context |= rule_queries.about(member, escalation)
    if escalation.is_open:
        incident_id = incident_queries.id_of(escalation)
        held_by = (
            batch_queries.holding(member, Escalation.objects.filter(pk=escalation.pk))[:1]
            if "batches" in present
            else []
        )
        alike = incident_queries.extent(member, incident_id) if may_act and not escalation.waiting_on_id else {}
        return context | alike | {"incident_id": incident_id, "batches": held_by}
    decision = getattr(escalation, "decision", None)
    if decision and decision.via == Via.BATCH:
        decided_in = {"members__escalation": escalation, "members__state": BatchMember.State.DECIDED}
        context["batch"] = batch_queries.visible_batches(member).filter(**decided_in).first()
    return context | {"decision": decision, "can_become_rule": may_act and rule_queries.can_become_rule(escalation)}
