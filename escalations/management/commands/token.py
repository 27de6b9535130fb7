from typing import Any

from django.core.management import CommandError, CommandParser

from escalations.accounts.actions.agents import create_agent_token
from escalations.accounts.actions.tokens import create_token
from escalations.accounts.queries import agents_confusable_with, find_user
from escalations.management.base import AgencyCommand, get_queue
from escalations.models import Actor, Queue, User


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
            return self._create_for_agent(get_queue(queue or "default"), agent, supervisor)
        if supervisor is not None:
            raise CommandError("--supervisor goes with --agent: a person has no supervisor.")
        return create_token(_get_user(user, queue), Actor.command())

    def _create_for_agent(self, queue: Queue, name: str, supervisor: str | None) -> str:
        similar = agents_confusable_with(queue, name)
        agent, secret = create_agent_token(queue, name, Actor.command(), supervisor)
        if similar:
            names = " and ".join(f"“{each}”" for each in similar)
            self.stderr.write(
                f"Warning: registered “{agent}” as a new agent, separate from {names}. If that was a mistake, revoke "
                "this token under Settings → Agents and tokens, and run the command again with the existing name."
            )
        return secret


def _get_user(name: str, queue: str | None) -> User:
    user = find_user(name)
    if user is None:
        raise CommandError(f"There is no user named {name!r}. Create one with `agency user create`.")
    if queue and not user.memberships.filter(queue=get_queue(queue)).exists():
        raise CommandError(f"{user} is not a member of {queue}. Give them a role there with `agency user create`.")
    return user
