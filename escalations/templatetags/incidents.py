"""What batches and rules add to other pages."""

from typing import Any

from django import template

from escalations.accounts.access import Member
from escalations.batches.queries import batches_needing_attention, pending_batches, visible_batches
from escalations.incidents.queries import count_members
from escalations.models import Escalation, Role, Via
from escalations.models.incidents import Batch, BatchMember
from escalations.rules.queries import can_become_rule, rules_for_case

register = template.Library()


@register.simple_tag
def batches_needing(member: Member | None) -> list[Batch]:
    if not member:
        return []
    return list(batches_needing_attention(member).defer("content", "masked_content")[:3])


@register.inclusion_tag("incidents/_around_case.html")
def deciding_once(escalation: Escalation, member: Member) -> dict[str, Any]:
    may_act = member.has(Role.OPERATOR, escalation.queue_id)
    context = {"escalation": escalation, "may_act": may_act}
    context |= rules_for_case(member, escalation)
    if escalation.is_open:
        incident_id = escalation.incident_id
        held_by = pending_batches(member, Escalation.objects.filter(pk=escalation.pk))[:1]
        alike = count_members(member, incident_id) if may_act and not escalation.waiting_on_id else {}
        return context | alike | {"incident_id": incident_id, "batches": held_by}
    decision = getattr(escalation, "decision", None)
    if decision and decision.via == Via.BATCH:
        decided_in = {"members__escalation": escalation, "members__state": BatchMember.State.DECIDED}
        context["batch"] = visible_batches(member).filter(**decided_in).first()
    return context | {"decision": decision, "can_become_rule": may_act and can_become_rule(escalation)}
