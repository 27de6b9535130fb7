"""Finds the members that a comment names with @."""

import re
import unicodedata
from dataclasses import dataclass

from escalations.models import User

# Not inside an email address or a URL. Only ASCII is excluded, as some scripts put no space between words.
_MENTION = re.compile(r"(?<![A-Za-z0-9_.@+/-])@(\w[\w.@+-]*)")


@dataclass(frozen=True, slots=True)
class Mentions:
    members: list[User]
    unknown_names: list[str]


def find_mentions(text: str, queue_id: int) -> Mentions:
    names = dict.fromkeys(_MENTION.findall(unicodedata.normalize("NFKC", text)))
    members = list(User.objects.filter(is_active=True, memberships__queue=queue_id)) if names else []
    found = {name: _find_member(name, members) or _find_member(name.rstrip(".@+-"), members) for name in names}
    unknown_names = dict.fromkeys(name.rstrip(".@+-") for name, member in found.items() if member is None)
    return Mentions(list(dict.fromkeys(filter(None, found.values()))), list(unknown_names))


def _find_member(name: str, members: list[User]) -> User | None:
    matches = [member for member in members if member.username.casefold() == name.casefold()]
    return min(matches, key=lambda member: member.username != name, default=None)
