from django.http import HttpRequest
from ninja.security import HttpBearer

from escalations.actions import tokens
from escalations.api import rate_limit
from escalations.api.http import Credential
from escalations.api.parking import Poll
from escalations.queries.access import Member, live_token


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Credential | None:
        found = live_token(token.strip())
        if found is None:
            return None
        poll = Poll.of(request)
        poll.token_id = found.pk
        if poll.is_first_look:
            rate_limit.spend(found.digest)
        tokens.note_use(found)
        if found.agent:
            return Credential(found, found.agent)
        return Credential(found, Member(found.user)) if found.user else None
