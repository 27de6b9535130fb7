from escalations.cases.actions import closing
from escalations.cases.bookkeeping import is_same_brief
from escalations.models import BriefRevision, Escalation, Hold


def record_follow_up(escalation: Escalation, brief: BriefRevision, question: str) -> None:
    """Save what a joining report asks, if that has changed, and cancel any hold. The task must be locked."""
    latest = escalation.follow_ups.last() or escalation
    question = question or latest.question
    same_brief = brief.pk == latest.brief_id or is_same_brief(brief.content, latest.brief.content)
    if same_brief and question == latest.question:
        return
    closing.cancel_hold(escalation, Hold.Reason.CHANGED)
    escalation.follow_ups.create(brief=brief, question=question)
