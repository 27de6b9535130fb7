"""A Celery app for the tests of `EscalatingTask`. Its tasks log their calls in Redis, and its timers are short."""

import ast
import os
import signal
import time

import httpx
import redis
from celery import Celery, signals
from celery.exceptions import Ignore, Reject
from kombu import serialization
from kombu.utils import json
from kombu.utils.encoding import bytes_to_str

from agency_client import Agency, _leases, current_attempt
from agency_client._celery import delivery, worker
from agency_client.celery import EscalatingTask

# For arguments that aren't JSON. A worker that runs as root refuses pickle.
serialization.register("literal", repr, lambda data: ast.literal_eval(bytes_to_str(data)), "application/x-literal")
app = Celery("tests", set_as_current=False)
app.conf.update(accept_content=["json", "literal"], broker_transport_options={"visibility_timeout": 5})
WRITE = {"operation": {"name": "pay", "effect": "write"}}


def store():
    return redis.Redis.from_url(os.environ["CELERY_BROKER_URL"])


def log(key, entry):
    """Return how many entries the key has."""
    with store() as client:
        return client.rpush(f"log:{key}", json.dumps(entry))


def step(name):
    """Kill the whole worker if the test has asked for that at this step."""
    with store() as client:
        if client.delete(f"kill:{name}"):
            time.sleep(0.5 if name == "before finish" else 0)  # Spare the next step, which is a plain task.
            os.killpg(0, signal.SIGKILL)


@signals.worker_init.connect
def prepare(**_):
    if "TEST_WORKER" not in os.environ:
        return
    _leases.LEASE_SECONDS = 2.0
    _leases.RENEWAL_SECONDS = 0.4
    worker.POLL_SECONDS = 0.2
    delivery.DEFER_SECONDS = 0.5
    delivery.OUTAGE_SECONDS = 0.5
    send = httpx.Client.send

    def send_with_steps(self, request):
        name = request.url.path.rpartition("/")[2]
        if b'"finished":true' in request.content:
            step("before finish")
        response = send(self, request)
        if name != "collect" or response.json()["items"]:
            step(f"after {name}")
        return response

    httpx.Client.send = send_with_steps


def escalating(**options):
    return lambda function: app.task(base=EscalatingTask, name=function.__name__, shared=False, **options)(function)


def refuse():
    raise PermissionError("403 Forbidden")


@escalating(track_started=True)
def divide(key, amount, by=1, *, pause=0):
    log(key, [amount, by, current_attempt().message])
    if by:
        step("in the task")
    time.sleep(pause)
    return amount // by if by else refuse()


@escalating(report_fields=WRITE)
def pay(key):
    log(key, "paid")
    step("in the task")


@escalating()
def browse(key):
    current_attempt().attach("page.html", "<h1>Forbidden</h1>")
    current_attempt().link("https://shop.example/cart", "Cart")
    refuse()


@escalating()
def echo(key, value, ok=False):
    log(key, repr(value))
    return value if ok else refuse()


@escalating()
def spread(first, /, second, *rest, **options):
    return [first, second, rest, options] if options.get("ok") else refuse()


@escalating()
def flaky(key, wait=1):
    if log(key, time.time()) == 1:
        raise RuntimeError(f"429 Rate limit reached. Please try again in {wait} seconds.")
    return "recovered"


@escalating(report_fields={"operation": "fetch"})
def forbidden(url):
    httpx.Response(403, request=httpx.Request("GET", url)).raise_for_status()


@escalating(bind=True, autoretry_for=[PermissionError], max_retries=1, default_retry_delay=0)
def autoretried(self, key, ok=False):
    log(key, [self.request.retries, ok])
    return "done" if ok and self.request.retries else refuse()


@escalating(bind=True, throws=(KeyError,))
def control(self, key, how):
    log(key, how)
    if how == "retry":
        raise self.retry(args=[key, "return"], countdown=0)
    if how == "replace":
        return self.replace(divide.s(key, 8, 0))
    if how == "return":
        return "returned"
    raise {"ignore": Ignore(), "reject": Reject(), "throws": KeyError("k"), "fail": PermissionError("403")}[how]


@escalating(time_limit=3, report_fields={"operation": {"name": "crunch", "effect": "read"}})
def crash(key, how):
    log(key, how)
    if how == "hang":
        time.sleep(30)
    if how == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    return "survived"


@escalating(soft_time_limit=3)
def limited(key, ok=False):
    log(key, ok)
    if ok:
        with store() as client:
            client.blpop(f"log:{key}-go")
    return "in time" if ok else refuse()


@escalating()
def approved(key):
    decision = Agency().request_approval("pay", {"amount": 5}).take()
    log(key, decision.args)
    return decision.approved


@escalating()
def unsure(key):
    log(key, "ran")
    current_attempt().report["confidence"] = 0.1
    return "a guess"


@app.task(name="note", shared=False)
def note(value, key):
    log(key, value)
    return value


@app.task(name="errback", shared=False)
def errback(request, error, traceback, key):
    log(key, type(error).__name__)
