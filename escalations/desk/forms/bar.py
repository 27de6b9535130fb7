"""Choose and build the decision bar's forms."""

from django.core.exceptions import BadRequest
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict

from escalations.desk.forms.amend import AmendForm
from escalations.desk.forms.approve import ApproveForm
from escalations.desk.forms.decision import AbortForm, DecisionForm
from escalations.desk.forms.resolve import ResolveForm
from escalations.models import Escalation, FollowUp, Hold, Kind


def form_classes(escalation: Escalation) -> dict[str, type[DecisionForm]]:
    """The form for each action, in the bar's order."""
    if escalation.kind == Kind.APPROVAL:
        return {"resubmit": ApproveForm, "resolve": ResolveForm, "abort": AbortForm}
    return {"resolve": ResolveForm, "resubmit": AmendForm, "abort": AbortForm}


def bind_form(escalation: Escalation, data: QueryDict) -> DecisionForm:
    """Read posted data against the follow-up that its page showed."""
    form_class = form_classes(escalation).get(data.get("action", ""))
    if form_class is None:
        raise BadRequest("The form names no action.")
    shown = data.get("follow_up", "")
    follow_up = escalation.follow_ups.filter(pk=shown).first() if shown.isdecimal() and len(shown) < 18 else None
    form = form_class(escalation, follow_up, data)
    form.full_clean()
    return form


def restore_draft(escalation: Escalation, hold: Hold) -> DecisionForm:
    data = QueryDict(mutable=True)
    data.update(MultiValueDict(hold.form_data))
    data["seen"] = str(escalation.task.attempt_count)
    return bind_form(escalation, data)


def build_forms(escalation: Escalation, follow_up: FollowUp | None, *filled: DecisionForm | None) -> list[DecisionForm]:
    """Build a form for each action that has none in `filled`. A closed escalation gets only those."""
    given = {form.action: form for form in filled if form}
    if not escalation.is_open:
        return list(given.values())
    forms = [given.get(action) or build(escalation, follow_up) for action, build in form_classes(escalation).items()]
    forms = [form.for_current_proposal() if form.is_stale else form for form in forms]
    return [form if form.shown_follow_up == follow_up else form.rebase(follow_up) for form in forms]
