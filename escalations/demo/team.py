"""The demo's people, agents and on-call."""

import secrets
from dataclasses import dataclass
from datetime import time, timedelta

from escalations import clock
from escalations.accounts.actions import agents, users
from escalations.models import Actor, Agent, Queue, Role, Severity, User
from escalations.models.oncall import Policy, Schedule
from escalations.oncall.actions.policies import StepPlan, save_policy
from escalations.oncall.actions.schedules import save_schedule

_AGENTS = {
    **dict.fromkeys(("catalog-agent", "code-fixer", "ledger-sync", "support-agent", "research-lead")),
    "researcher": "research-lead",
}


@dataclass(frozen=True, slots=True)
class Team:
    queue: Queue
    visitor: User
    password: str
    colleagues: list[User]
    agents: dict[str, Agent]
    tokens: dict[str, str]


def set_up_team() -> Team:
    queue, password = Queue.objects.get(), secrets.token_hex(6)
    visitor = users.create_user(users.build_user("demo", password), queue, Role.ADMIN, Actor.command())
    admin = Actor.user(visitor)
    colleagues = [
        users.create_user(users.build_user(name, None), queue, Role.OPERATOR, admin)
        for name in ("early-shift", "night-shift", "team-lead")
    ]
    users.create_user(users.build_user("auditor", None), queue, Role.AUDITOR, admin)
    made = {name: agents.create_agent_token(queue, name, admin, supervisor) for name, supervisor in _AGENTS.items()}
    _set_up_on_call(queue, [colleagues[0], visitor, colleagues[1]], colleagues[2], admin)
    by_name = {name: agent for name, (agent, _) in made.items()}
    return Team(queue, visitor, password, colleagues, by_name, {name: token for name, (_, token) in made.items()})


def _set_up_on_call(queue: Queue, rotation: list[User], backup: User, admin: Actor) -> None:
    """Without a channel, so that nothing leaves the machine."""
    first_day = clock.now().date() - timedelta(days=2)  # Four weeks on, it is the middle of the second one's turn.
    schedule = Schedule(
        queue=queue, name="Primary", time_zone="Europe/Berlin", days=7, first_day=first_day, handover=time(9)
    )
    save_schedule(schedule, rotation, admin)
    steps = [StepPlan([], [schedule], [], wait_minutes=15), StepPlan([backup], [], [], wait_minutes=30)]
    save_policy(Policy(queue=queue, severity=Severity.HIGH, repeats=1), steps, admin)
