from typing import Any

from django.core.management import CommandError, CommandParser

from escalations.audit.queries import chain, verification
from escalations.audit.queries.chain import Head
from escalations.management.base import AgencyCommand, progress_bar


class Command(AgencyCommand):
    help = "Check that the audit log is whole. The exit status is 0 when it is, and 1 when it isn't."
    checks_secret_key = False

    def add_arguments(self, parser: CommandParser) -> None:
        verify = parser.add_subparsers(dest="verb", required=True).add_parser("verify", help="check the log")
        verify.add_argument("--head", help="a head from an earlier check, which the chain must still pass through")
        verify.add_argument(
            "--since-new-key", action="store_true", help="skip the events of a secret key that was lost"
        )

    def handle(self, *_: Any, head: str | None, since_new_key: bool, **__: Any) -> None:
        saved_head = None if head is None else Head.parse(head)
        start = chain.head_before_current_key() if since_new_key else Head()
        if start.position:
            if saved_head and saved_head.position <= start.position:
                raise CommandError("That head is from before the present secret key, so it can't be checked.")
            self.stdout.write(f"Not checked: the first {start.position:,} events, from before the present secret key.")
        with progress_bar(desc="Checked", unit=" events", initial=start.position) as progress:
            for check in verification.verify_in_steps(start, saved_head):
                progress.total = check.total
                progress.update(check.reached.position - progress.n)
        if check.problem:
            self.stdout.write(f"The log fails the check. {check.problem.message}")
            raise SystemExit(1)
        waiting = f", and {check.unsealed:,} signed but not sealed yet" if check.unsealed else ""
        self.stdout.write(f"The log is intact. Events: {check.total - start.position:,} sealed{waiting}.")
        if saved_head:
            self.stdout.write("It passes through the head that you kept.")
        self.stdout.write(f"Head: {check.reached}")
