from escalations.oncall.senders.apprise import AppriseSender
from escalations.oncall.senders.base import Sender
from escalations.oncall.senders.email import EmailSender
from escalations.oncall.senders.pagerduty import PagerDutySender
from escalations.oncall.senders.slack import SlackSender
from escalations.oncall.senders.slack_app import SlackAppSender, SlackDirectSender
from escalations.oncall.senders.webhook import WebhookSender

__all__ = ["SENDERS", "Sender"]

SENDERS: dict[str, Sender] = {
    "email": EmailSender(),
    "slack": SlackSender(),
    "slack-app": SlackAppSender(),
    "slack-dm": SlackDirectSender(),
    "pagerduty": PagerDutySender(),
    "webhook": WebhookSender(),
    "apprise": AppriseSender(),
}
