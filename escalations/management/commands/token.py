from typing import Any

from django.core.management import CommandError, CommandParser

from escalations.accounts.actions.agents import create_agent_token
from escalations.accounts.actions.tokens import create_token
from escalations.accounts.queries import find_user
from escalations.management.base import AgencyCommand, get_queue
from escalations.models import Actor, User


class Command(AgencyCommand):
    help = "Create an API token and print it. Only its digest is stored."

    def add_arguments(self, parser: CommandParser) -> None:
        create = parser.add_subparsers(dest="verb", required=True).add_parser("create", help="create a token")
        holder = create.add_mutually_exclusive_group(required=True)
        holder.add_argument("--agent", metavar="NAME", help="for this agent, which is registered if it is new")
        holder.add_argument("--user", metavar="NAME", help="for this person, with their role in each of their queues")
        create.add_argument("--supervisor", metavar="NAME", help="the agent that gets this agent's failures first")
        create.add_argument("--queue", metavar="NAME", help="default: default")

    def handle(
        self, *_: Any, agent: str | None, user: str, supervisor: str | None, queue: str | None, **__: Any
    ) -> str:
        if agent is not None:
            return create_agent_token(get_queue(queue or "default"), agent, Actor.command(), supervisor)[1]
        if supervisor is not None:
            raise CommandError("--supervisor goes with --agent: a person has no supervisor.")
        return create_token(_get_user(user, queue), Actor.command())


def _get_user(name: str, queue: str | None) -> User:
    user = find_user(name)
    if user is None:
        raise CommandError(f"There is no user named {name!r}. Create one with `agency user create`.")
    if queue and not user.memberships.filter(queue=get_queue(queue)).exists():
        raise CommandError(f"{user} is not a member of {queue}. Give them a role there with `agency user create`.")
    return user
