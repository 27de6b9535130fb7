"""The channels that post through a queue's Slack app, with buttons."""

import re
from datetime import timedelta

from django.db import connection

from escalations.lib.outbound.errors import InvalidTarget
from escalations.oncall.message_types import OutgoingMessage
from escalations.oncall.senders.base import Sender

_CHANNEL = re.compile(r"(?:https://[\w.-]+/(?:archives|client/\w+)/)?([CG][A-Z0-9]{6,30})(?:[/?].*)?", re.ASCII)


class SlackAppSender(Sender):
    label = "Slack app"
    target_help = "a Slack channel's id or link, for messages with buttons"
    min_interval = timedelta(seconds=1)
    updates_messages = True
    for_people = False

    def clean(self, target: str) -> str:
        if not (found := _CHANNEL.fullmatch(target)):
            raise InvalidTarget("Give the channel's id, such as C0123456789, or its link. In Slack, choose Copy link.")
        return found[1]

    def describe(self, target: str) -> str:
        return target

    def send(self, message: OutgoingMessage) -> None:
        from escalations.slack import posting  # It needs the models, which import the senders.

        try:
            posting.post(message.row_id, message.content)
        finally:
            connection.close()  # This thread ends here.


class SlackDirectSender(SlackAppSender):
    label = "Slack direct message"
    target_help = "nothing, as it goes to your linked Slack user"
    for_people = True
    for_queues = False

    def clean(self, target: str) -> str:
        if target:
            raise InvalidTarget("Leave this empty. Messages go to the Slack user that your account is linked to.")
        return "linked user"
