import secrets
from datetime import timedelta

from django.db import transaction

from escalations import clock
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.models import Actor, Agent, Token, User

_LAST_USED_PRECISION = timedelta(minutes=1)


@transaction.atomic
def create_token(holder: Agent | User, actor: Actor) -> str:
    """Create a token and return its secret, which isn't stored."""
    secret = f"agy_{secrets.token_urlsafe(32)}"
    agent = holder if isinstance(holder, Agent) else None
    user = None if isinstance(holder, Agent) else holder
    token = Token.objects.create(agent=agent, user=user, digest=Token.hash_secret(secret), hint=secret[-4:])
    record_event(EventType.TOKEN_CREATED, actor, agent.queue if agent else user, token=token.pk, holder=str(holder))
    return secret


@transaction.atomic
def revoke_token(token: Token, actor: Actor) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=clock.now()):
        subject = token.agent.queue if token.agent else token.user
        record_event(EventType.TOKEN_REVOKED, actor, subject, token=token.pk, holder=str(token.agent or token.user))


def record_use(token: Token) -> None:
    """Write at most once a minute, so that an agent's requests don't contend for one row."""
    now = clock.now()
    if token.last_used_at is None or now - token.last_used_at >= _LAST_USED_PRECISION:
        with transaction.atomic():
            Token.objects.filter(pk=token.pk).update(last_used_at=now)
            if token.agent_id:
                Agent.objects.filter(pk=token.agent_id).update(last_seen_at=now)
