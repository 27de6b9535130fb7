import re
import unicodedata
from itertools import count

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from escalations.accounts.names import MAX_LENGTH
from escalations.accounts.queries import find_user
from escalations.lib.links import absolute_url
from escalations.models import Membership, Queue, Role, User
from escalations.models.sso import GroupMapping, Identity
from escalations.sso.claims import Claims


def redirect_uri(request: HttpRequest | None = None) -> str:
    return absolute_url(reverse("sso-callback"), request)


def find_identity(subject: str) -> Identity | None:
    return Identity.objects.filter(issuer=settings.OIDC_ISSUER, subject=subject).select_related("user").first()


def linked_users() -> QuerySet[User]:
    return User.objects.filter(is_active=True, identities__issuer=settings.OIDC_ISSUER)


def manual_memberships(queue: Queue) -> QuerySet[Membership]:
    return queue.memberships.filter(mapped_role=None)


def highest_role(*roles: str) -> str:
    """An empty string stands for no role."""
    return max(roles, key=["", *Role.values].index, default="")


def roles_for(claims: Claims) -> dict[int, str]:
    """The highest role that the person's groups give in each queue, by the queue's id."""
    roles: dict[int, str] = {}
    for mapping in GroupMapping.objects.filter(claim__in=claims.values):
        if claims.has(mapping.claim, mapping.group):
            roles[mapping.queue_id] = highest_role(roles.get(mapping.queue_id, ""), mapping.role)
    return roles


def unreadable_queue_ids(claims: Claims) -> set[int]:
    """The queues that map a claim which the provider withheld."""
    mappings = GroupMapping.objects.values_list("queue_id", "claim") if claims.withheld else []
    return {queue_id for queue_id, claim in mappings if claims.is_withheld(claim)}


def preferred_username(claims: Claims) -> str:
    for name in claims.names:
        if name := re.sub(r"[^\w.@+-]+", "-", unicodedata.normalize("NFKC", name)).strip("-"):
            return name[: MAX_LENGTH - 10]  # Leaves room for a number.
    return "user"


def free_username(wanted: str) -> str:
    candidates = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in candidates if not find_user(name))
