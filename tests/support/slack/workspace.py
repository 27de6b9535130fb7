"""People in the stand-in's workspace, whose clicks reach Agency as Slack would deliver them."""

import json
import time
from copy import deepcopy
from dataclasses import dataclass
from urllib.parse import urlencode

import httpx
from django.test import Client
from slack_sdk.signature import SignatureVerifier

from escalations.models.slack import SlackApp, SlackLink
from tests.support.slack.sockets import SocketServer
from tests.support.slack.surfaces import Modal
from tests.support.slack.web_api import DEADLINE_SECONDS, WebApi

REQUEST_PATH = "/slack/interactions/"
ALICE = "U0ALICE"


@dataclass
class Delivery:
    payload: dict
    status: int
    body: dict | None


class Slack(WebApi):
    """Delivers over Socket Mode once `listen` is called. Otherwise it posts to `server_url`, or to Django directly."""

    server_url = None
    sockets = None

    def listen(self, tls=None):
        self.sockets = SocketServer(self.APP, self.errors, tls)
        return self.sockets

    def stop(self):
        if self.sockets:
            self.sockets.stop()
        super().stop()

    def __exit__(self, error, *rest):
        super().__exit__(error, *rest)
        unread = [each.words for each in self.ephemerals]
        assert error or not unread, f"Private replies that nobody expected: {unread}"

    def install(self, queue, *, socket_mode=False):
        secret = {"app_token": self.APP_TOKEN} if socket_mode else {"signing_secret": self.SIGNING_SECRET}
        names = {"team_id": self.TEAM, "team_name": "Acme", "app_id": self.APP, "bot_name": "agency"}
        return SlackApp.objects.create(
            queue=queue, bot_token=self.BOT_TOKEN, socket_mode=socket_mode, **names, **secret
        )

    def link(self, user, slack_user=ALICE):
        return SlackLink.objects.create(team_id=self.TEAM, team_name="Acme", slack_user_id=slack_user, user=user)

    def click(self, surface, button, user=ALICE):
        return self.deliver(self.build_click(surface, button, user))

    def submit(self, modal, values=(), user=None):
        delivery = self.deliver(self.build_submission(modal, values, user))
        if delivery.status == 200:
            self._apply(modal, delivery.body or {})
        return delivery

    def build_click(self, surface, button, user=ALICE):
        block, element = surface.find_button(button)
        action = {name: value for name, value in element.items() if name != "confirm"}
        action |= {"block_id": block["block_id"], "action_ts": f"{int(time.time())}.{next(self._numbers):06}"}
        payload = self._build("block_actions", user) | {"actions": [action], "state": {"values": {}}}
        if isinstance(surface, Modal):
            return payload | {"container": {"type": "view", "view_id": surface.id}, "view": self._describe(surface)}
        ts = getattr(surface, "ts", None)
        payload["container"] = {"type": "message", "message_ts": ts, "channel_id": surface.channel}
        payload["container"]["is_ephemeral"] = ts is None
        payload["channel"] = {"id": surface.channel, "name": "on-call"}
        payload["response_url"] = self._issue_response_url(user, surface.channel, ts)
        if ts:
            payload["message"] = {"type": "message", "ts": ts, "text": surface.text, "blocks": deepcopy(surface.blocks)}
        return payload

    def build_submission(self, modal, values=(), user=None):
        view = self._describe(modal) | {"state": modal.build_state(values)}
        return self._build("view_submission", user or modal.user) | {"view": view, "response_urls": []}

    def deliver(self, payload):
        started = self.elapsed()
        status, body = self._send(payload)
        if (seconds := self.elapsed() - started) > DEADLINE_SECONDS:
            self.errors.append(f"acknowledged after {seconds:.1f} seconds")
        return Delivery(payload, status, body)

    def sign(self, body, *, secret=None, at=None):
        timestamp = str(int(time.time() if at is None else at))
        verifier = SignatureVerifier(secret or self.SIGNING_SECRET)
        signature = verifier.generate_signature(timestamp=timestamp, body=body)
        return {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": signature}

    def post(self, body, headers):
        content_type = "application/x-www-form-urlencoded"
        if self.server_url:
            headers = headers | {"Content-Type": content_type}
            return httpx.post(
                self.server_url + REQUEST_PATH, content=body, headers=headers, trust_env=False, timeout=30
            )
        return Client(enforce_csrf_checks=True).post(REQUEST_PATH, body, content_type, headers=headers)

    def _send(self, payload):
        if self.sockets:
            acknowledgement = self.sockets.send(payload)
            return (200, acknowledgement.get("payload")) if acknowledgement else (504, None)
        body = urlencode({"payload": json.dumps(payload)})
        response = self.post(body, self.sign(body))
        return response.status_code, response.json() if response.status_code == 200 and response.content else None

    def _apps_connections_open(self):
        return {"url": self.sockets.issue_url()}

    def _build(self, kind, user):
        name = user.removeprefix("U0").lower()
        return {
            "type": kind,
            "api_app_id": self.APP,
            "team": {"id": self.TEAM, "domain": "acme"},
            "user": {"id": user, "username": name, "name": name, "team_id": self.TEAM},
            "trigger_id": self._issue_trigger(user),
        }

    def _apply(self, modal, acknowledgement):
        modal.errors = acknowledgement.get("errors", {})
        match acknowledgement.get("response_action"):
            case "errors":
                inputs = {block["block_id"] for block in modal.blocks if block["type"] == "input"}
                assert modal.errors, "no errors"
                assert set(modal.errors) <= inputs, f"errors for blocks that aren't inputs: {modal.errors}"
            case "update":
                self._replace(modal, acknowledgement["view"])
            case "push":
                self._push(modal.user, acknowledgement["view"])
            case "clear":
                self.views = [each for each in self.views if each.user != modal.user]
            case action:
                assert action is None, f"unknown response_action: {action}"
                self.views = [each for each in self.views if each.id != modal.id]
