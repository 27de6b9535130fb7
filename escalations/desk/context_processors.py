from typing import Any

from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from escalations.accounts.access import Member
from escalations.batches.queries import batches_needing_attention
from escalations.desk.queries import holds
from escalations.models.batches import Batch
from escalations.oncall.queries import messages, paged, schedules


def header_and_banners(request: HttpRequest) -> dict[str, Any]:
    """Provide what base.html shows around every page. The values are lazy, so a fragment runs no query for them."""
    member = getattr(request, "member", None)
    if not member:
        return {}
    return {
        "on_call_now": SimpleLazyObject(lambda: schedules.on_call_now(member)),
        "failing_channels": SimpleLazyObject(lambda: messages.failing_channels(member)),
        "missing_worker": SimpleLazyObject(lambda: member.is_admin and messages.missing_worker()),
        "unreached": SimpleLazyObject(lambda: member.is_admin and paged.summarise_unreached(member)),
        "hold_notices": SimpleLazyObject(lambda: holds.notices(member)),
        "stalled_batches": SimpleLazyObject(lambda: _stalled_batches(member)),
    }


def _stalled_batches(member: Member) -> list[Batch]:
    if not Batch.objects.awaiting_author(member.user).exists():
        return []  # Every page asks, and this is a fifth of the work.
    return list(batches_needing_attention(member).defer("content", "masked_content")[:3])
