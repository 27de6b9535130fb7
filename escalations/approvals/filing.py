"""Combine a new approval's own approvers with those of its tool."""

from dataclasses import dataclass, field
from unicodedata import normalize

from escalations.accounts.queries import get_operators
from escalations.approvals.parsing import ApproverRequest
from escalations.approvals.queries import get_standing
from escalations.approvals.tools import get_tool_approvers
from escalations.lib.redaction import redact_text
from escalations.lib.text import clip, storable
from escalations.models import Escalation, Queue, User

_MAX_NAMED = 10


@dataclass(frozen=True, slots=True)
class Restriction:
    required: int | None = None
    approver_ids: list[int] | None = None
    unusable_names: list[str] = field(default_factory=list)

    @property
    def event_data(self) -> dict[str, object]:
        return {"approvals_required": self.required, "approver_ids": self.approver_ids} if self.required else {}


def restrict(queue: Queue, tool: str, request: ApproverRequest) -> Restriction:
    """An approver must be on every list, and the highest count applies."""
    settings = [each for each in get_tool_approvers(queue) if each.matches(tool)]
    required = max([request.required, *(each.required for each in settings)])
    lists = [set(each.approver_ids) for each in settings if each.approver_ids is not None]
    unusable: list[str] = []
    if request.names is not None:
        users, unusable = _find_members(queue, request.names)
        lists.append({user.pk for user in users})
    if not lists:
        return Restriction(required if required > 1 else None)
    return Restriction(required, sorted(set.intersection(*lists)), unusable)


def warnings(approval: Escalation, restriction: Restriction) -> list[str]:
    found = []
    if unusable := restriction.unusable_names:
        names = ", ".join(storable(clip(redact_text(name), 100)) for name in unusable[:_MAX_NAMED])
        more = f", and {len(unusable) - _MAX_NAMED} more" if len(unusable) > _MAX_NAMED else ""
        found.append(
            f"`approvers` has names that aren't operators of this queue: {names}{more}. It is kept in `extra`."
        )
    if (standing := get_standing(approval)) and not standing.can_be_met:
        found.append(f"This approval can't be met. {standing.problem} An admin of the queue can name other approvers.")
    return found


def _find_members(queue: Queue, names: tuple[str, ...]) -> tuple[list[User], list[str]]:
    """The members with these names, and the names of no operator. An auditor may approve once they are promoted."""
    members = list(User.objects.filter(memberships__queue=queue).only("username"))
    by_name = {user.username.casefold(): user for user in members} | {user.username: user for user in members}
    operator_ids = set(get_operators(queue.pk).values_list("pk", flat=True))
    users = []
    unusable = []
    for name in names:
        exact = normalize("NFKC", name)
        spellings = (each for form in (exact, exact.removeprefix("@")) for each in (form, form.casefold()))
        user = next(filter(None, map(by_name.get, spellings)), None)
        if user:
            users.append(user)
        if not user or user.pk not in operator_ids:
            unusable.append(name)
    return users, unusable
