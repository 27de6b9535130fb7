import shlex
import sys
from datetime import datetime
from getpass import getpass
from typing import Any

from django.contrib.auth.tokens import default_token_generator
from django.core.management import CommandError, CommandParser
from django.urls import reverse

from escalations import clock
from escalations.accounts.actions import lockouts, members, users
from escalations.accounts.addresses import UNKNOWN, address_key
from escalations.accounts.names import clean_user_name
from escalations.accounts.queries import find_user, locked_out_addresses, passwords_are_on
from escalations.lib.links import absolute_url
from escalations.lib.text import storable
from escalations.management.base import AgencyCommand, get_queue
from escalations.models import Actor, Queue, Role, User
from escalations.oncall.queries.commitments import Commitments, get_commitments


class Command(AgencyCommand):
    help = "Create a user, set their password, end a lockout, or end their access."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        create = verbs.add_parser("create", help="create a user, or give an existing one a role in a queue")
        password = verbs.add_parser("password", help="set a user's password")
        unlock = verbs.add_parser("unlock", help="end a lockout after failed logins")
        locked = unlock.add_mutually_exclusive_group(required=True)
        locked.add_argument("name", metavar="NAME", nargs="?")
        locked.add_argument("--address", metavar="IP", help="unlock this IP address, instead of a user")
        deactivate = verbs.add_parser("deactivate", help="end a user's sessions, password, tokens and roles at once")
        activate = verbs.add_parser("activate", help="let a deactivated user log in again")
        for verb in (deactivate, activate):
            verb.add_argument("name", metavar="NAME")
        for verb in (create, password):
            verb.add_argument("name", metavar="NAME")
            verb.add_argument("--password-stdin", action="store_true", help="read the password from standard input")
        create.add_argument("--role", required=True, type=str.lower, choices=Role.values)
        create.add_argument("--queue", default="default", metavar="NAME", help="default: default")

    def handle(self, *_: Any, verb: str, name: str, **options: Any) -> str:
        if verb in ("create", "password") and not passwords_are_on():
            self.stderr.write("Warning: no password or password link works until you run `agency sso passwords on`.")
        if verb == "create":
            return self._create(name, get_queue(options["queue"]), options["role"], options["password_stdin"])
        if options.get("address") is not None:
            return _unlock_address(options["address"])
        user = find_user(name)
        if user is None:
            raise CommandError(f"There is no user named {name!r}.")
        if verb == "deactivate":
            return self._deactivate(user)
        if verb == "activate":
            return _activate(user)
        if not user.is_active:
            raise CommandError(f"{user} is deactivated. `agency user activate {user}` undoes that.")
        if verb == "password":
            return _set_password(user, options["password_stdin"])
        if addresses := ", ".join(locked_out_addresses().values_list("address", flat=True)[:20]):
            self.stderr.write(f"Nobody can log in from: {addresses}. Use `agency user unlock --address IP`.")
        return f"Unlocked {user}." if users.unlock(user, Actor.command()) else f"{user} was not locked out."

    def _create(self, name: str, queue: Queue, role: str, from_stdin: bool) -> str:
        user = find_user(clean_user_name(name))
        if user is None:
            return _create_user(name, queue, role, from_stdin)
        commitments = get_commitments(queue, user)
        message = _give_role(user, queue, role, from_stdin)
        if role == Role.AUDITOR and commitments:
            self.stderr.write(_on_call_warning("an auditor", user, commitments))
        return message

    def _deactivate(self, user: User) -> str:
        on_call = [get_commitments(queue, user) for queue in Queue.objects.filter(memberships__user=user)]
        for queue in users.deactivate(user, Actor.command()):
            if not queue.memberships.filter(role=Role.ADMIN).exists():
                fix = f"agency user create NAME --role admin --queue {shlex.quote(queue.name)}"
                self.stderr.write(f"Warning: {queue} has no admin. Give it one with `{fix}`.")
        for commitments in filter(None, on_call):
            self.stderr.write(_on_call_warning("a deactivated user", user, commitments))
        return f"Deactivated {user}: their sessions, password, tokens and roles have ended."


def _activate(user: User) -> str:
    if not users.activate(user, Actor.command()):
        return f"{user} was not deactivated."
    return f"Activated {user}. They have no password, token or role until they are given one."


def _unlock_address(text: str) -> str:
    address = address_key(text)
    if address == UNKNOWN and text != UNKNOWN:
        raise CommandError(f"{text!r} is not an IP address.")
    was_locked = lockouts.unlock_address(address, Actor.command())
    return f"Unlocked {address}." if was_locked else f"{address} was not locked out."


def _create_user(name: str, queue: Queue, role: str, from_stdin: bool) -> str:
    user = users.create_user(users.build_user(name, _read_password(from_stdin)), queue, role, Actor.command())
    message = f"Created {user}, an {role} of {queue}."
    return message if user.has_usable_password() else f"{message} {_password_link(user)}"


def _give_role(user: User, queue: Queue, role: str, from_stdin: bool) -> str:
    first_password = _read_password(from_stdin) if from_stdin and not user.has_usable_password() else None
    members.set_role(queue, user, role, Actor.command())
    message = f"{user} is an {role} of {queue}."
    if first_password:
        users.set_password(user, first_password, Actor.command())
    elif from_stdin:
        message += f" They keep the password that they had; `agency user password {user}` changes it."
    return message


def _on_call_warning(who: str, user: User, lost: Commitments) -> str:
    lines = [f"Warning: {who} is never paged, and {user} was part of on-call."]
    for schedule in lost.rotations:
        start = next((shift.start for each, shift in lost.shifts if each == schedule), None)
        when = f", starting {_format_time(start)}" if start else ""
        lines.append(f"Nobody covers their turn in {schedule}{when}.")
    for override in lost.overrides:
        period = f"from {_format_time(override.start)} to {_format_time(override.end)}"
        lines.append(f"Their override in {override.schedule} {period} is removed.")
    lines += [f"{step} no longer reaches them." for step in lost.steps]
    return "\n  ".join(lines)


def _format_time(moment: datetime) -> str:
    return "now" if moment <= clock.now() else f"{moment:%Y-%m-%d %H:%M %Z}"


def _set_password(user: User, from_stdin: bool) -> str:
    password = _read_password(from_stdin)
    if password is None:
        return _password_link(user)
    users.set_password(user, password, Actor.command())
    return f"Set the password of {user}."


def _password_link(user: User) -> str:
    path = reverse("password-link", args=[user.pk, default_token_generator.make_token(user)])
    return (
        f"{user} can choose a password at this one-time link, within 3 days:\n\n    {absolute_url(path)}\n\n"
        f"Or pipe one to `agency user password {user} --password-stdin`."
    )


def _read_password(from_stdin: bool) -> str | None:
    """Return None if there is neither a terminal nor --password-stdin."""
    if sys.stdin.isatty():
        password = getpass("Password: ")
        if password != getpass("Password again: "):
            raise CommandError("The two passwords differ.")
    elif from_stdin:
        password = sys.stdin.readline().rstrip("\r\n").removeprefix("\ufeff")
    else:
        return None
    if not password:
        raise CommandError("The password is empty.")
    if storable(password) != password:
        raise CommandError("The password must be UTF-8 text.")
    return password
