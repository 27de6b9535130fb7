import secrets
from dataclasses import dataclass
from datetime import time, timedelta

from escalations import clock
from escalations.accounts.actions import agents, users
from escalations.models import Actor, Agent, Queue, Role, Severity, User
from escalations.models.oncall import Policy, Schedule
from escalations.oncall.actions.policies import StepPlan, save_policy
from escalations.oncall.actions.schedules import save_schedule

_AGENTS = (
    "catalog-agent",
    "code-fixer",
    "ledger-sync",
    "support-agent",
    "research-lead",
    "researcher",
    "newsletter-team",
    "stock-buyer",
)
_SUPERVISORS = {"researcher": "research-lead"}


@dataclass(frozen=True, slots=True)
class Team:
    visitor: User
    password: str
    colleagues: list[User]
    agents: dict[str, Agent]
    tokens: dict[str, str]


def set_up_team() -> Team:
    queue = Queue.objects.get()
    password = secrets.token_hex(6)
    visitor = users.create_user(users.build_user("demo", password), queue, Role.ADMIN, Actor.command())
    admin = Actor.user(visitor)
    colleagues = [
        users.create_user(users.build_user(name, None), queue, Role.OPERATOR, admin)
        for name in ("early-shift", "night-shift", "team-lead")
    ]
    users.create_user(users.build_user("auditor", None), queue, Role.AUDITOR, admin)
    team = Team(visitor, password, colleagues, agents={}, tokens={})
    for name in _AGENTS:
        team.agents[name], team.tokens[name] = agents.create_agent_token(queue, name, admin, _SUPERVISORS.get(name))
    _set_up_on_call(queue, [colleagues[0], visitor, colleagues[1]], colleagues[2], admin)
    return team


def _set_up_on_call(queue: Queue, rotation: list[User], backup: User, admin: Actor) -> None:
    """Create a schedule and a policy, but no channel, so that nothing leaves the machine."""
    first_day = clock.now().date() - timedelta(days=2)  # Four weeks later, the second person is mid-shift.
    schedule = Schedule(
        queue=queue, name="Primary", time_zone="Europe/Berlin", days=7, first_day=first_day, handover=time(9)
    )
    save_schedule(schedule, rotation, admin)
    steps = [StepPlan([], [schedule], [], wait_minutes=15), StepPlan([backup], [], [], wait_minutes=30)]
    save_policy(Policy(queue=queue, severity=Severity.HIGH, repeats=1), steps, admin)
