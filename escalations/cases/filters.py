"""The filters of the case list, the History page, the API's list and the export."""

from typing import Any, get_args

from django.db.models import F, Func, Q, TextField, Value
from django.utils.text import capfirst

from escalations.accounts.access import Caller, visible_escalations
from escalations.cases import names
from escalations.cases.wording import DECISION_WORDS, either_verb
from escalations.lib.filters import BaseFilterForm, BooleanFilter, ChoiceFilter, CodeFilter, Filter, Filters, TimeFilter
from escalations.lib.redaction import finish_label, redact_id
from escalations.models import (
    Action,
    Agent,
    Escalation,
    EscalationQuerySet,
    Kind,
    Outcome,
    Queue,
    Severity,
    State,
    Task,
    Via,
)
from escalations.models.approvals import Vote
from escalations.models.escalations import has_run_out
from escalations.models.outages import FAILED_PROBE, HEALED
from escalations.search.queries import filter_by_text
from escalations.triage.types import ErrorClass

_DECISION_FILTERS = {
    "state",
    "decision",
    "action",
    "decided_by",
    "decided_by_type",
    "via",
    "outcome",
    "fetched",
    "without_person",
}


class _LabelValue(Func):
    """Django's own JSON lookups would take a name of digits for an index, and a value of digits for a number."""

    template = "(%(expressions)s)"
    arg_joiner = " ->> "
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "(SELECT value FROM json_each(%(expressions)s)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=") WHERE key = ", **extra)


class QueueFilter(Filter):
    def parse(self, text: str) -> str:
        return names.queue_name(text)


# These two filter by id rather than through a join, so that the database can use the queue's or the agent's index.
def _by_queue(escalations: EscalationQuerySet, name: str) -> EscalationQuerySet:
    return escalations.filter(queue__in=list(Queue.objects.filter(name=name).values_list("pk", flat=True)))


def _by_agent(escalations: EscalationQuerySet, name: str) -> EscalationQuerySet:
    return escalations.filter(agent__in=names.agent_ids(name))


def _by_state(escalations: EscalationQuerySet, state: str) -> EscalationQuerySet:
    return escalations.open() if state == State.OPEN else escalations.filter(state=state)


def _by_decider(escalations: EscalationQuerySet, name: str) -> EscalationQuerySet:
    return escalations.filter(decider_condition(name))


def decider_condition(name: str) -> Q:
    """Decided by someone of this name, or approved with their vote."""
    known = names.actor_names(name)
    decided = Q(decision__decided_by_name__in=known)
    votes = Vote.objects.filter(voter_name__in=known, escalation__decision__action=F("action"))
    if votes.exists():  # Otherwise leave out the OR, so that the index on the name is used.
        decided |= Q(pk__in=votes.values("escalation"))
    return decided


def _by_decision(escalations: EscalationQuerySet, word: str) -> EscalationQuerySet:
    action, is_approval = DECISION_WORDS[word]
    approvals = Q(kind=Kind.APPROVAL)
    return escalations.filter(approvals if is_approval else ~approvals, decision__action=action)


def fingerprint_condition(text: str) -> Q:
    values = [value for part in text.split(",", 1) if (value := part.strip())]
    return Q(fingerprint__in=values) | Q(old_fingerprint__in=values)


def _by_fingerprint(escalations: EscalationQuerySet, text: str) -> EscalationQuerySet:
    return escalations.filter(fingerprint_condition(text))


def _by_severity(escalations: EscalationQuerySet, name: str) -> EscalationQuerySet:
    return escalations.filter(severity=Severity[name.upper()])


def _by_claimed(escalations: EscalationQuerySet, claimed: bool) -> EscalationQuerySet:
    return escalations.filter(first_claimed_at__isnull=not claimed)


def _by_fetched(escalations: EscalationQuerySet, fetched: bool) -> EscalationQuerySet:
    return escalations.filter(fetched_at__isnull=False) if fetched else escalations.unfetched()


def _by_without_person(escalations: EscalationQuerySet, without_person: bool) -> EscalationQuerySet:
    by_person = Q(decision__decided_by_type="operator")
    return escalations.exclude(state=State.OPEN).filter(~by_person if without_person else by_person)


def _by_outages(escalations: EscalationQuerySet, choice: str) -> EscalationQuerySet:
    conditions = {"healed": HEALED, "no_failed_probes": ~FAILED_PROBE, "no_resubmits": ~Q(decision__via=Via.OUTAGE)}
    return escalations.filter(conditions[choice])


def _by_label(escalations: EscalationQuerySet, label: str) -> EscalationQuerySet:
    name, _, value = (part.strip() for part in label.partition("="))
    condition = Q(label__in=[value, finish_label(name, value)]) if value else Q(label__isnull=False)
    return escalations.alias(label=_LabelValue("labels", Value(name))).filter(condition)


class FilterForm(BaseFilterForm):
    """A field here is a query parameter on each page and in the API, a control on History and an export option."""

    q = Filter("Search", description='Words or "a phrase" to search for.')
    queue = QueueFilter("Queue", _by_queue)
    state = ChoiceFilter("State", _by_state, State.values)
    kind = ChoiceFilter("Kind", "kind", Kind.values)
    decision = ChoiceFilter("Decision", _by_decision, list(DECISION_WORDS), "Like `action`, but tells approvals apart.")
    action = ChoiceFilter("Action", "decision__action", {action: either_verb(action) for action in Action.values})
    decided_by = Filter("Decided by", _by_decider, "A name.")
    since = TimeFilter("From (UTC)", "created_at__gte")
    until = TimeFilter("To (UTC)", "created_at__lte", end_of_day=True)
    agent = Filter("Agent", _by_agent)
    task_id = Filter("Task id", "task__name")
    severity = ChoiceFilter("Severity", _by_severity, Severity.labels)
    reason = CodeFilter("Reason", "reason", "Why triage escalated it, or `requested`.")
    # Django moves fields off the class, so this doesn't replace `Form.error_class`.
    error_class = ChoiceFilter("Error class", "error_class", get_args(ErrorClass))  # type: ignore[assignment]
    decided_by_type = ChoiceFilter(
        "Type of decider", "decision__decided_by_type", ["operator", "supervisor", "rule", "outage", "deadline"]
    )
    via = ChoiceFilter("Decided through", "decision__via", {via.value: capfirst(via.label) for via in Via})
    outcome = ChoiceFilter("Outcome", "outcome", {outcome.value: capfirst(outcome.label) for outcome in Outcome})
    fetched = BooleanFilter(
        "Decision fetched", _by_fetched, "true or false: whether its agent has fetched the decision. Only decided ones."
    )
    claimed = BooleanFilter("Ever claimed", _by_claimed, "true or false: whether anyone ever claimed it.")
    without_person = BooleanFilter(
        "Closed without a person", _by_without_person, "true or false: whether it closed without a person's decision."
    )
    outages = ChoiceFilter(
        "Outages",
        _by_outages,
        {"healed": "Healed in one", "no_failed_probes": "No failed probes", "no_resubmits": "None of their resubmits"},
    )
    incident = CodeFilter("Incident", EscalationQuerySet.in_incident, "An incident's id.")
    fingerprint = CodeFilter("Fingerprint", _by_fingerprint, "A new or an old value, or both with a comma between.")
    label = Filter("Label", _by_label, "`name=value`, or a name alone for any value.")

    def clean_task_id(self) -> str | None:
        """An id that contains a secret is stored masked. Surrounding spaces count only if a task's id has them."""
        if not (typed := self.cleaned_data["task_id"]):
            return None
        exact = redact_id(typed)
        trimmed = redact_id(typed.strip() or typed)
        return exact if exact == trimmed or Task.objects.filter(name=exact).exists() else trimmed


def apply_filters(escalations: EscalationQuerySet, filters: Filters, *, with_notes: bool) -> EscalationQuerySet:
    escalations = FilterForm.apply(escalations, filters)
    # Search comes last, because it chooses its method by the number of rows left.
    return filter_by_text(escalations, filters["q"], with_notes=with_notes) if "q" in filters else escalations


def needs_decisions(filters: Filters) -> bool:
    """Whether an overdue escalation may pass the filters only once its deadline or hold is applied."""
    return filters.get("state") in (None, State.DECIDED) and not _DECISION_FILTERS.isdisjoint(filters)


def matching(caller: Caller | None, filters: Filters) -> EscalationQuerySet:
    """The caller's escalations that pass the filters. None is the command line, which sees every queue."""
    escalations = visible_escalations(caller) if caller else Escalation.objects.all()
    if isinstance(caller, Agent):  # A supervisor stops seeing an escalation when it closes.
        escalations = escalations.filter(Q(agent=caller) | ~has_run_out())
    if "incident" in filters:
        filters = {"state": State.OPEN} | filters
    return apply_filters(escalations, filters, with_notes=not isinstance(caller, Agent))
