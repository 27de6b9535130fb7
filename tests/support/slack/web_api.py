"""The stand-in's Web API: one workspace with one app."""

import itertools
import json
import math
import threading
import time
from collections import defaultdict
from urllib.parse import parse_qsl

from tests.oncall.mock_servers import MockHttpServer
from tests.support.slack import limits
from tests.support.slack.surfaces import Ephemeral, Message, Modal

DEADLINE_SECONDS = 3  # For an acknowledgement, and for using a trigger.
_ROUND_TRIP_SECONDS = 0.3
# Calls, and the seconds in which they are allowed. Posting is counted for each channel.
_RATES = {"chat.postMessage": (1, 1), "chat.update": (50, 60), "apps.connections.open": (50, 60)}
_DEFAULT_RATE = (100, 60)


class Refusal(Exception):
    def __init__(self, code, retry_after=None):
        self.code = code
        self.retry_after = retry_after


class WebApi(MockHttpServer):
    path = "/api/"

    TEAM = "T0ACME0001"
    APP = "A0AGENCY01"
    CHANNEL = "C0ONCALL01"
    OTHER_CHANNEL = "C0RANDOM01"  # The bot isn't in it.
    BOT_TOKEN = "xoxb-1111-2222-standinbottoken"
    APP_TOKEN = f"xapp-1-{APP}-3333-standinapptoken"
    SIGNING_SECRET = "5ec2e75ec2e75ec2e75ec2e75ec2e700"

    def __init__(self):
        self.messages = []
        self.ephemerals = []
        self.views = []
        self.calls = []
        self.rate_limited = 0
        self.waited = 0.0  # The seconds that calls would have taken over the internet.
        self.channels = {self.CHANNEL}
        self.tokens = {self.BOT_TOKEN, self.APP_TOKEN}
        self._failures = defaultdict(list)
        self._call_times = defaultdict(list)
        self._triggers = {}
        self._response_urls = {}
        self._numbers = itertools.count(1)
        self._lock = threading.RLock()
        super().__init__()

    @property
    def view(self):
        """The modal on top."""
        assert self.views, f"No modal is open. Private replies: {[each.words for each in self.ephemerals]}"
        return self.views[-1]

    def elapsed(self):
        """The clock of the three-second deadline: CPU time and waits for Slack. A busy machine doesn't advance it."""
        return time.process_time() + self.waited

    def take_ephemerals(self):
        with self._lock:
            taken = self.ephemerals
            self.ephemerals = []
        return taken

    def fail(self, method, code, *, times=1, retry_after=None):
        self._failures[method] += [Refusal(code, retry_after)] * times

    def answer(self, request):
        self.answering.wait(60)
        if self.failing:
            return self.failing
        with self._lock:
            self.waited += _ROUND_TRIP_SECONDS
            try:
                if request.path in self._response_urls:
                    return self._respond(self._response_urls[request.path], request.json)
                return 200, json.dumps({"ok": True, **self._call(request)}), {}
            except Refusal as refusal:
                body = json.dumps({"ok": False, "error": refusal.code})
                if refusal.code == "ratelimited":
                    return 429, body, {"Retry-After": refusal.retry_after or 1}
                return 200, body, {}
            except Exception as error:
                self.errors.append(f"{request.path}: {error!r}")
                return 200, json.dumps({"ok": False, "error": "invalid_arguments"}), {}

    def _call(self, request):
        method = request.path.removeprefix(self.path)
        assert request.headers["content-type"] == "application/x-www-form-urlencoded"
        arguments = dict(parse_qsl(request.body.decode(), keep_blank_values=True))
        arguments |= {name: json.loads(arguments[name]) for name in {"blocks", "view"} & set(arguments)}
        self.calls.append((method, arguments))
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if token not in self.tokens:
            raise Refusal("invalid_auth")
        if token.startswith("xapp-") != (method == "apps.connections.open"):
            raise Refusal("not_allowed_token_type")
        if self._failures[method]:
            raise self._failures[method].pop(0)
        self._count(method, arguments.get("channel") if method == "chat.postMessage" else None)
        return getattr(self, "_" + method.replace(".", "_").lower())(**arguments)

    def _count(self, method, channel):
        most, seconds = _RATES.get(method, _DEFAULT_RATE)
        now = time.time()
        recent = [at for at in self._call_times[method, channel] if 0 <= now - at < seconds]
        if len(recent) >= most:
            self.rate_limited += 1
            raise Refusal("ratelimited", math.ceil(recent[0] + seconds - now))
        self._call_times[method, channel] = [*recent, now]

    def _auth_test(self):
        return {"team": "Acme", "team_id": self.TEAM, "user": "agency", "user_id": "U0AGENCY01", "bot_id": "B0AGENCY01"}

    def _bots_info(self, bot):
        return {"bot": {"id": bot, "name": "Agency", "app_id": self.APP}}

    def _users_info(self, user):
        name = user.removeprefix("U0").lower()
        return {"user": {"id": user, "team_id": self.TEAM, "name": name, "real_name": name.title()}}

    def _chat_postmessage(self, channel, text="", blocks=(), thread_ts=None, **_):
        limits.check_message(text, blocks)
        ts = f"1700000000.{next(self._numbers):06}"
        message = Message(self._find_channel(channel), ts, text, self._add_ids(blocks), thread_ts)
        self.messages.append(message)
        return {"channel": message.channel, "ts": ts}

    def _chat_update(self, channel, ts, text="", blocks=None, **_):
        limits.check_message(text, blocks or [], max_text=4000)
        message = self._find_message(channel, ts)
        message.text = text
        message.blocks = self._add_ids(blocks or [])
        message.updates += 1
        return {"channel": channel, "ts": ts}

    def _chat_postephemeral(self, channel, user, text="", blocks=(), **_):
        limits.check_message(text, blocks)
        self.ephemerals.append(Ephemeral(self._find_channel(channel), user, text, self._add_ids(blocks)))
        return {"message_ts": f"1700000000.{next(self._numbers):06}"}

    def _views_open(self, trigger_id, view):
        limits.check_view(view)
        if trigger_id not in self._triggers:
            raise Refusal("invalid_trigger_id")
        trigger = self._triggers[trigger_id]
        if trigger["used"]:
            raise Refusal("exchanged_trigger_id")
        if self.elapsed() - trigger["at"] > DEADLINE_SECONDS:
            raise Refusal("expired_trigger_id")
        trigger["used"] = True
        return {"view": self._describe(self._push(trigger["user"], view))}

    _views_push = _views_open

    def _views_update(self, view_id, view, hash=None):
        modal = next((each for each in self.views if each.id == view_id), None)
        if modal is None:
            raise Refusal("not_found")
        if hash not in (None, modal.hash):
            raise Refusal("hash_conflict")
        self._replace(modal, view)
        return {"view": self._describe(modal)}

    def _respond(self, issued, body):
        issued["uses"] += 1
        if issued["uses"] > 5 or time.time() - issued["at"] > 30 * 60:
            return 404, "used_url" if issued["uses"] > 5 else "expired_url", {}
        text = body.get("text", "")
        blocks = body.get("blocks", [])
        if body.get("replace_original", True):
            self._chat_update(issued["channel"], issued["ts"], text, blocks)
        else:
            assert body.get("response_type", "ephemeral") == "ephemeral", "a reply that everyone sees"
            limits.check_message(text, blocks)
            self.ephemerals.append(Ephemeral(issued["channel"], issued["user"], text, self._add_ids(blocks)))
        return 200, "ok", {}

    def _find_channel(self, channel):
        if channel.startswith(("U", "W", "D")):
            return "D" + channel[1:]
        if channel not in self.channels:
            known = channel in (self.CHANNEL, self.OTHER_CHANNEL)
            raise Refusal("not_in_channel" if known else "channel_not_found")
        return channel

    def _find_message(self, channel, ts):
        for message in self.messages:
            if (message.channel, message.ts) == (channel, ts):
                return message
        raise Refusal("message_not_found")

    def _add_ids(self, blocks):
        """Slack invents the ids that an app leaves out."""
        for block in blocks:
            block.setdefault("block_id", f"b{next(self._numbers)}")
            for part in limits.walk(block):
                if part.get("type") == "button" or part is block.get("element"):
                    part.setdefault("action_id", f"a{next(self._numbers)}")
        return list(blocks)

    def _push(self, user, view):
        modal = Modal(f"V{next(self._numbers):09}", user, {}, "")
        self._replace(modal, view)
        self.views.append(modal)
        return modal

    def _replace(self, modal, view):
        limits.check_view(view)
        modal.view = view | {"blocks": self._add_ids(view["blocks"])}
        modal.hash = f"hash{next(self._numbers)}"

    def _describe(self, modal):
        defaults = {"callback_id": "", "private_metadata": ""}
        ids = {"id": modal.id, "team_id": self.TEAM, "app_installed_team_id": self.TEAM, "app_id": self.APP}
        return defaults | modal.view | ids | {"hash": modal.hash}

    def _issue_trigger(self, user):
        trigger_id = f"{next(self._numbers)}.trigger"
        self._triggers[trigger_id] = {"user": user, "at": self.elapsed(), "used": False}
        return trigger_id

    def _issue_response_url(self, user, channel, ts):
        path = f"/actions/{self.TEAM}/{next(self._numbers)}"
        self._response_urls[path] = {"user": user, "channel": channel, "ts": ts, "at": time.time(), "uses": 0}
        return f"http://127.0.0.1:{self.port}{path}"
