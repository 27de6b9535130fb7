"""What a provider says about a person."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from escalations.lib.text import clip, storable

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# These describe the token or the login, and not the person.
_PROTOCOL_CLAIMS = {
    *("iss", "aud", "azp", "exp", "iat", "nbf", "jti", "nonce", "at_hash", "c_hash", "s_hash", "auth_time", "sid"),
    *("session_state", "typ", "ver", "aio", "rh", "uti", "_claim_names", "_claim_sources"),
}


@dataclass(frozen=True, slots=True)
class Claims:
    subject: str
    values: dict[str, list[str]]
    """Each claim's values, by dotted path."""
    withheld: frozenset[str]
    """The claims that the provider has but didn't send, as Entra does with more than 200 groups."""

    @classmethod
    def from_documents(cls, id_token: Mapping[str, Any], userinfo: Mapping[str, Any]) -> "Claims":
        """Merge the two, since providers differ in which one holds the groups."""
        values: dict[str, list[str]] = {}
        withheld: set[str] = set()
        for document in (id_token, userinfo):
            personal = {name: value for name, value in document.items() if name not in _PROTOCOL_CLAIMS}
            for path, value in _flatten(personal, ""):
                values.setdefault(path, []).append(value)
            withheld.update(document.get("_claim_names") or ())
            if document.get("hasgroups"):
                withheld.add("groups")
        values = {path: list(dict.fromkeys(found)) for path, found in sorted(values.items())}
        return cls(id_token["sub"], values, frozenset(withheld - values.keys()))

    @property
    def names(self) -> list[str]:
        """What the person is called, best first."""
        return [name for path in ("preferred_username", "email", "name") for name in self.values.get(path, ())]

    @property
    def label(self) -> str:
        return clip(next(iter(self.names), self.subject), 200)

    def has(self, claim: str, group: str) -> bool:
        if claim == "email" and self.values.get("email_verified") != ["true"]:
            return False  # At many providers, people can type in any address.
        return group in map(normalize_group, self.values.get(claim, ()))

    def is_withheld(self, claim: str) -> bool:
        return claim in self.withheld or claim.partition(".")[0] in self.withheld


def normalize_group(group: str) -> str:
    """Letter case matters in a group's name, but not in one of Entra's object ids."""
    group = group.strip()
    return group.lower() if _UUID.fullmatch(group) else group


def _flatten(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flatten(item, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for item in value:
            yield from _flatten(item, path)
    elif value not in (None, ""):
        yield storable(path), str(value).lower() if isinstance(value, bool) else storable(str(value))
