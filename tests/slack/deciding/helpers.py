from datetime import timedelta

from escalations import clock
from escalations.batches.duties import advance_batches
from escalations.models import Event
from escalations.models.slack import SlackMessage
from escalations.slack.updates import INTERVAL, update_messages
from tests.oncall.helpers import PagingClock

ALICE = "U0ALICE"
BOB = "U0BOB"
QUESTION = {"kind": "question", "question": "Which ledger?", "error": None}


class Worker(PagingClock):
    def runs(self, **span):
        """Advance the time, then post and update until nothing is due."""
        self.passes(**span or {"seconds": 1})
        advance_batches()
        self.passes()
        for _ in range(20):
            if not SlackMessage.objects.filter(due_at__lte=clock.now()).exists():
                return
            self.passes_with_no_worker(seconds=INTERVAL / timedelta(seconds=1))
            update_messages()


def approval(args=None, **report):
    brief = {"task": "Refund the order", "call": {"name": "refund", "args": args or {"amount": 40}}}
    return {"kind": "approval", "brief": brief, "error": None, **report}


def decide(slack, message, button, values=(), user=ALICE):
    """Click, submit the modal, and return its errors."""
    slack.click(message, button, user)
    modal = slack.view
    assert slack.submit(modal, values).status == 200
    return modal.errors


def told(slack, user=ALICE):
    [reply] = slack.take_ephemerals()
    assert reply.user == user
    return reply.words


def events(type):
    return list(Event.objects.filter(type=type).order_by("pk"))
