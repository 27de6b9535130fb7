"""Helpers for the tests of logins, members and tokens."""

from django.conf import settings
from django.test import Client

from escalations.models import Event
from tests.support.callers import PASSWORD, html


def log_in(name, password=PASSWORD, client=None, address="127.0.0.1", **fields):
    return (client or Client()).post("/login/", {"username": name, "password": password, **fields}, REMOTE_ADDR=address)


def can_log_in(name, password=PASSWORD, **options):
    return log_in(name, password, **options).status_code == 302


def lock_out(name):
    return [log_in(name, "wrong") for _ in range(5)][-1]


def lock_out_address(address="127.0.0.1"):
    guesses = range(settings.LOGIN_ADDRESS_FAILURE_LIMIT)
    return [log_in(f"guess-{number}", "wrong", address=address) for number in guesses][-1]


def new_password(password=PASSWORD, **fields):
    return {"new_password1": password, "new_password2": password, **fields}


def shown(response, element_id):
    return html(response).css_first(f"#{element_id}").text()


def api_status(token):
    return Client().get("/api/v1/escalations", headers={"Authorization": f"Bearer {token}"}).status_code


def events(*prefixes):
    return [event for event in Event.objects.order_by("pk") if event.type.startswith(prefixes)]


def event_types(*prefixes):
    return [event.type for event in events(*prefixes)]


def roles(queue):
    return dict(queue.memberships.values_list("user__username", "role"))
