"""Who was paged for a case, and which cases have reached nobody."""

from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from escalations import clock
from escalations.accounts.access import Member
from escalations.approvals.queries import Standing
from escalations.models import Escalation, Role, Severity
from escalations.models.oncall import Message, Notification, Paging
from escalations.oncall.queries.approvals import ApprovalRoute, build_route
from escalations.oncall.queries.open_cases import open_cases_by_key
from escalations.oncall.queries.recipients import Recipients

_LATEST_NOTIFICATIONS = 20
_BANNER_CANDIDATES = 20  # A paging outlasts its cases until the planner's next pass.


@dataclass
class Paged:
    paging: Paging | None = None
    notifications: list[Notification] = field(default_factory=list)
    earlier_count: int = 0  # Notifications before those.
    has_risen_since_claim: bool = False
    is_meant_to_page: bool = True
    reached_nobody: bool = False
    has_policy: bool = False
    approval: ApprovalRoute | None = None
    grace_until: datetime | None = None  # An outage may be about to hold it.
    held_until: datetime | None = None  # An outage holds it, and pages then if it lasts.

    @property
    def was_attempted(self) -> bool:
        return any(self.paging and each.alert == self.paging.alert for each in self.notifications)


@dataclass(frozen=True)
class Unreached:
    count: int
    worst: Escalation


def current_notifications() -> QuerySet[Notification]:
    """For a subquery on pagings: the pages of each one's current alert."""
    return Notification.objects.filter(paging=OuterRef("pk"), alert=OuterRef("alert"), is_news=True)


def unreached() -> QuerySet[Paging]:
    """The active pagings with no message that is delivered or on its way."""
    on_its_way = Q(message=None) | Q(message__state=Message.State.PENDING, message__is_failing=False)
    reaching = current_notifications().filter(on_its_way | Q(message__state=Message.State.SENT))
    return Paging.objects.filter(~Exists(reaching), is_unconfirmed=True)


def unreached_for(member: Member) -> QuerySet[Paging]:
    """Those of the queues that the member administers."""
    return unreached().filter(queue__in=member.queue_ids_with_role(Role.ADMIN))


def summarise_unreached(member: Member) -> Unreached | None:
    pagings = unreached_for(member)
    for queue_id, key in pagings.order_by("-severity", "id").values_list("queue_id", "key")[:_BANNER_CANDIDATES]:
        if cases := open_cases_by_key(queue_id, [key]).get(key):
            worst = Escalation.objects.select_related("queue").only("public_id", "queue__name").get(pk=cases.worst_id)
            return Unreached(pagings.count(), worst)
    return None


def who_was_paged(escalation: Escalation, standing: Standing | None = None) -> Paged:
    """The latest notifications about the escalation, or about its incident while it was open."""
    paging = _find_paging(escalation)
    paged = Paged(paging, _latest_notifications(paging) if paging else [])
    if paging and len(paged.notifications) == _LATEST_NOTIFICATIONS:
        paged.earlier_count = paging.notifications.filter(is_news=True).count() - _LATEST_NOTIFICATIONS
    if not escalation.is_open or escalation.waiting_on_id:
        return paged
    if escalation.severity < Severity.CRITICAL:
        if escalation.outage_id and (outage := escalation.outage):
            paged.held_until = None if outage.is_paged or paging else outage.pages_at
        elif escalation.quiet_until and escalation.quiet_until > clock.now():
            paged.grace_until = escalation.quiet_until
    recipients = Recipients(escalation.queue)
    paged.approval = build_route(recipients, standing) if standing else None
    if paging and (cases := open_cases_by_key(paging.queue_id, [paging.key]).get(paging.key)):
        cases = paged.approval.apply_to(cases) if paged.approval else cases
        paged.has_risen_since_claim = cases.has_risen_since_claim
        if paging.is_unconfirmed and not cases.paused_until and unreached().filter(pk=paging.pk).exists():
            paged.reached_nobody = True
            paged.has_policy = recipients.policy_for(paging.severity) is not None
    if not paged.notifications and not paged.reached_nobody:
        severity = paging.severity if paging else escalation.severity
        paged.is_meant_to_page = bool(paged.approval.steps if paged.approval else recipients.route(severity))
    return paged


def _find_paging(escalation: Escalation) -> Paging | None:
    pagings = Paging.objects.filter(queue_id=escalation.queue_id, key=Paging.get_key(escalation))
    if escalation.is_open:
        return pagings.filter(ended_at=None).first()
    overlaps = Q(ended_at=None) | Q(ended_at__gte=escalation.created_at)
    return pagings.filter(overlaps, started_at__lte=escalation.closed_at).order_by("started_at").last()


def _latest_notifications(paging: Paging) -> list[Notification]:
    notifications = Notification.objects.filter(paging=paging, is_news=True).select_related("channel__user", "message")
    latest = notifications.defer("channel__target", "channel__secret", "message__content").order_by("-id")
    return list(latest[:_LATEST_NOTIFICATIONS])[::-1]
