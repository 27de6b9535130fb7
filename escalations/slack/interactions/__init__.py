"""What a click or a modal's submission does. It acts as the linked account, through the same actions as the desk."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from escalations.accounts.access import Member
from escalations.approvals.exceptions import NotApprover, StaleProposal
from escalations.cases.actions import deadlines
from escalations.cases.actions.closing import Held, NotOpen
from escalations.cases.actions.holds import Outdated
from escalations.lib.exceptions import Busy, Invalid
from escalations.lib.text import clip, storable
from escalations.models import Escalation, Role, User
from escalations.models.slack import SlackApp, SlackMessage
from escalations.slack import choices
from escalations.slack.cards.parts import describe_closing
from escalations.slack.interactions import batches, cases, decisions
from escalations.slack.interactions.clicks import Click, Refused
from escalations.slack.replies import tell
from escalations.slack.shown import Shown

# By a button's `action_id` and a modal's `callback_id`. Messages outlive releases, so keep these names.
_BUTTONS: dict[str, Callable[[Click], None]] = {
    **dict.fromkeys(choices.NAMES, decisions.open_modal),
    "claim": cases.claim,
    "release": cases.release,
    "withdraw_vote": cases.withdraw_vote,
    "show": cases.show,
    "batch": batches.open_modal,
    "stop_batch": batches.stop,
}
_MODALS: dict[str, Callable[[Click], None]] = {
    **dict.fromkeys(choices.NAMES, decisions.submit),
    "batch": batches.submit,
}

_UNKNOWN = "Agency doesn’t know this button. Open the case in the desk."
_NO_ROLE = "Only an operator or an admin of the case’s queue may do this, and your Agency account is neither."
_CHANGED = "Close this, and use the updated message. Copy your text first."
_ERROR_LIMIT = 500


def handle(app: SlackApp, payload: dict[str, Any], user: User) -> dict[str, Any] | None:
    """Return the body of the acknowledgement."""
    is_modal = payload["type"] == "view_submission"
    if is_modal:
        name = payload["view"].get("callback_id", "")
        value = payload["view"].get("private_metadata", "")
    else:
        action: dict[str, Any] = next(iter(payload.get("actions", [])), {})
        name = action.get("action_id", "")
        value = action.get("value", "")
    if name == "link":
        return tell(app, payload, f"Buttons work. Your clicks act as the Agency account {user.username}.")
    act = (_MODALS if is_modal else _BUTTONS).get(name)
    try:
        shown = Shown.model_validate_json(value)
    except ValidationError:
        act = None
    if act is None:
        return tell(app, payload, _UNKNOWN)

    queue_ids = app.queue_ids.intersection(Member(user).queue_ids_with_role(Role.OPERATOR))
    permitted = Escalation.objects.filter(queue__in=queue_ids).select_related("queue", "agent", "task")
    escalation = permitted.filter(public_id=shown.case).first()
    if escalation is None:  # The same words for a missing case, so that an outsider learns nothing.
        return _refuse(app, payload, _NO_ROLE)
    click = Click(app, payload, user, name, shown, deadlines.enforce(escalation), queue_ids)
    try:
        if not click.is_repeat():
            act(click)
    except Invalid as invalid:
        if is_modal:
            return _errors(payload, [(error.pointer, error.detail.replace("`", "")) for error in invalid.errors])
        reason = str(invalid)
    except NotOpen as error:
        reason = f"This case is already closed. {describe_closing(error.escalation)}."
    except (Outdated, StaleProposal) as error:
        reason = f"{error} {_CHANGED if is_modal else 'The message is being updated.'}"
    except (Refused, Held, NotApprover, Busy) as error:
        reason = str(error)
    else:
        return None
    if click.is_repeat():  # Its other delivery has acted meanwhile.
        return None
    SlackMessage.objects.filter(queue=escalation.queue_id, paging=shown.paging).mark_stale()
    return _refuse(app, payload, reason)


def _refuse(app: SlackApp, payload: dict[str, Any], reason: str) -> dict[str, Any] | None:
    if payload["type"] == "view_submission":
        return _errors(payload, [("", f"Nothing was sent. {reason}")])
    return tell(app, payload, reason)


def _errors(payload: dict[str, Any], errors: list[tuple[str, str]]) -> dict[str, Any]:
    """Keep the modal open with its text. An error must be at an input, so one without its own goes at the first."""
    names = [block["block_id"] for block in payload["view"]["blocks"] if block["type"] == "input"]
    by_input: dict[str, str] = {}
    for pointer, detail in errors:
        name = pointer[1:] if pointer[1:] in names else names[0]
        by_input[name] = storable(clip(f"{by_input.get(name, '')} {detail}".strip(), _ERROR_LIMIT))
    return {"response_action": "errors", "errors": by_input}
