"""The data that the loads of the `neighbours` benchmark need. It runs inside `agency shell`."""

from copy import copy
from datetime import timedelta

from django.db import transaction

from escalations import clock
from escalations.accounts.actions.tokens import create_token
from escalations.cases.actions import deciding
from escalations.cases.decisions import DecisionInput
from escalations.intake.actions import reports
from escalations.intake.parsing.reports import parse_escalation_report
from escalations.models import Actor, Agent, Escalation, User
from escalations.rules.actions import RuleOptions, create_rule
from escalations.search.actions import index_all
from tests.support.calls import FAILURE


@transaction.atomic
def add_agents(count, prefix="agent"):
    """Return their tokens."""
    queue = Agent.objects.get(name="billing-bot").queue
    agents = Agent.objects.bulk_create(Agent(queue=queue, name=f"{prefix}-{number}") for number in range(count))
    return [create_token(agent, Actor.command()) for agent in agents]


def add_supervisors(count):
    """Return their tokens. Each supervises one agent. One more, whose token is left out, supervises billing-bot."""
    tokens = add_agents(count + 1, "supervisor")
    *supervisors, last = Agent.objects.filter(name__startswith="supervisor").order_by("pk")
    Agent.objects.bulk_create(Agent(queue=each.queue, name=f"under-{each}", supervisor=each) for each in supervisors)
    Agent.objects.filter(name="billing-bot").update(supervisor=last)
    return tokens[:count]


def add_deadlines(count, supervisors):
    """They all fall in three seconds. Return that moment, and the supervisors' tokens."""
    first = _file(timeout_seconds=3600)
    tokens = add_supervisors(supervisors)
    deadline = clock.now() + timedelta(seconds=3)
    _copy(first, count, deadline_at=deadline)
    deciding.withdraw(first)
    return deadline.timestamp(), tokens


def add_history(count):
    """Closed escalations of 8 KB each."""
    _copy(deciding.withdraw(_file(brief={"task": "Sync the ledger", "context": _text(8_000)})), count)


def add_rule(result):
    """A rule that resolves FAILURE with this result."""
    first = _file()
    user = User.objects.get(username="colleague")
    decision = deciding.build_decision(first, DecisionInput("resolve", result=result))
    create_rule(deciding.decide(first, decision, Actor.operator(user), "page"), user, RuleOptions())


def add_large_case(attempts):
    """Each attempt is 1 MB. Return the escalation's id."""
    *earlier, last = ({"result": {"row": row, "output": _text(1_000_000)}} for row in range(attempts))
    escalation = _file(attempts=earlier, **last)
    index_all()
    return escalation.public_id


def _file(**report):
    agent = Agent.objects.get(name="billing-bot")
    return reports.file_escalation(agent, parse_escalation_report(FAILURE | report)).escalation


def _text(size):
    return "The row was checked. " * (size // 21)


@transaction.atomic
def _copy(escalation, count, **fields):
    """Copy it with its task, brief and attempt, because filing thousands would take longer than the benchmark."""

    def copies(row, changes):
        rows = [copy(row) for _ in range(count)]
        for number, each in enumerate(rows):
            for name, value in {"pk": None, **changes(number)}.items():
                setattr(each, name, value)
        return type(row).objects.bulk_create(rows, batch_size=500)

    original = Escalation.objects.get(pk=escalation.pk)
    tasks = copies(original.task, lambda n: {"name": f"copy-{n}"})
    briefs = copies(original.brief, lambda n: {"task": tasks[n]})
    cases = copies(original, lambda n: {"public_id": f"esc_{n}", "task": tasks[n], "brief": briefs[n], **fields})
    copies(original.task.attempts.get(), lambda n: {"task": tasks[n], "brief": briefs[n], "escalation": cases[n]})
