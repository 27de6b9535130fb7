"""Walks the URLconf with every kind of caller. A new route is held to the strict defaults until it is listed here."""

from contextlib import contextmanager
from datetime import timedelta
from fnmatch import fnmatchcase

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.test import Client

from escalations import clock
from escalations.models import Token
from tests.oncall.standins import HttpStandIn
from tests.support.everything import MARK, make_everything
from tests.support.routes import all_routes, path_for

pytestmark = pytest.mark.django_db

ROUTES = all_routes()
API = [route for route in ROUTES if route.startswith("/api/v1/") and route not in ("/api/v1/", "/api/v1/docs")]
PAGES = [route for route in ROUTES if route not in API]

# No login is needed: the page holds nothing, or its path is the credential.
FOR_PROGRAMS = ["/healthz", "/readyz", "/metrics", "/api/v1/", "/api/v1/docs"]
PUBLIC = [*FOR_PROGRAMS, "/login/", "/logout/"]
LINKS = ["/setup/*", "/invitations/*", "/password/*", "/on-call/feeds/*"]

# The least role to (read, post), by the first pattern that fits. Any member of any queue may open a page of "anyone".
ROLES = ["anyone", "auditor", "operator", "admin"]
LEAST_ROLES = {
    "/account/tokens/?/revoke/": ("admin", "admin"),  # It is the admin's own token.
    "/account/*": ("anyone", "anyone"),
    "/on-call/me/*": ("anyone", "anyone"),
    "/events/verify/": ("anyone", "anyone"),
    "/history/export/": ("anyone", "anyone"),
    "/batches/?/dismiss/": ("auditor", "auditor"),  # Only a notice of their own.
    "/batches/new/": ("operator", "operator"),
    "/settings/": ("anyone", "admin"),
    "/settings/*": ("admin", "admin"),
    "/on-call/channels/*": ("admin", "admin"),
    "/on-call/schedules/?/revoke-feeds/": ("admin", "admin"),
    "/tasks/?/erase/": ("admin", "admin"),
    "/escalations/?/decide/*": ("operator", "operator"),
    "/escalations/?/rule/": ("operator", "operator"),
    "*": ("auditor", "operator"),
}

MEMBERS, AGENTS = {"admin", "operator", "auditor"}, {"agent", "other_agent", "outside_agent"}
OPERATORS, ANY_MEMBER = MEMBERS - {"auditor"}, MEMBERS | {"outsider"}
API_CALLERS = {
    "GET openapi.json": ANY_MEMBER | AGENTS | {"nobody"},
    "GET escalations": ANY_MEMBER | AGENTS,
    "POST escalations": AGENTS,
    "POST attempts": AGENTS,
    "GET escalations/*": MEMBERS | {"agent"},
    "GET escalations/*/attempts": MEMBERS | {"agent"},
    "GET escalations/*/decision": MEMBERS | {"agent"},
    "POST escalations/*/decision": OPERATORS,
    "POST escalations/*/withdraw": {"agent"},
    "GET inbox": AGENTS,
    "GET events": ANY_MEMBER,
    "GET incidents": ANY_MEMBER,
    "POST batches": OPERATORS,
    "GET batches/*": MEMBERS,
    "POST batches/*/release": OPERATORS,
    "POST batches/*/stop": OPERATORS,
}
# A poll notes that its agent waits.
NOTED = {"Escalation": {"last_waited_at", "waiting_until"}}


@pytest.fixture(scope="module")
def made(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), undone(), HttpStandIn() as advisor:
        made = make_everything(advisor.url)
        Token.objects.update(last_used_at=clock.now() + timedelta(hours=1))  # Or each call would write that.
        made.rows = all_rows()
        yield made


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def all_rows():
    def columns(model):
        return [each.attname for each in model._meta.concrete_fields if each.name not in NOTED.get(model.__name__, ())]

    models = apps.get_models(include_auto_created=True)
    return {model.__name__: list(model.objects.order_by("pk").values_list(*columns(model))) for model in models}


def rows_written():
    """By this connection, however it was done."""
    in_postgresql = "SELECT sum(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_xact_user_tables"
    with connection.cursor() as cursor:
        cursor.execute("SELECT total_changes()" if connection.vendor == "sqlite" else in_postgresql)
        return cursor.fetchone()


@pytest.fixture
def call(made, monkeypatch):
    """Makes one request and undoes it. The response says which tables it `changed`."""
    # A view may give its connection back before a slow call, and this one holds all that was made.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    clients = {strict: Client(enforce_csrf_checks=strict) for strict in (False, True)}

    def call(method, path, *, session=None, token=None, body="", csrf=False):
        client = clients[csrf]
        client.cookies.clear()
        if session:
            client.cookies["sessionid"] = getattr(made, session).pages.cookies["sessionid"].value
        headers = {"Authorization": f"Bearer {getattr(made, token).token}"} if token else {}
        with undone():
            before = rows_written()
            response = client.generic(method, path, body, "application/x-www-form-urlencoded", headers=headers)
            response.body = response.getvalue().decode()
            if rows_written() == before:
                response.changed = set()
            elif method == "POST" and response.status_code < 400:
                response.changed = {"something"}  # As it may, and looking closer takes time.
            else:
                response.changed = {name for name, rows in all_rows().items() if rows != made.rows[name]}
        assert response.status_code < 500, (method, session, token)
        return response

    return call


def fits(route, patterns):
    return next((pattern for pattern in patterns if fnmatchcase(route, pattern)), None)


@pytest.mark.parametrize("route", PAGES)
def test_a_page_is_for_its_roles_alone_and_changes_only_by_a_post_with_a_csrf_token(route, made, call):
    path, is_open = path_for(route, made), fits(route, PUBLIC + LINKS)
    ticked = f"escalation={made.open['id']}" if route == "/batches/new/" else ""
    for method in ("GET", "HEAD", "POST"):
        for name in ("admin", "operator", "auditor", "outsider") if method != "HEAD" else ("admin",):
            response, who = call(method, f"{path}?{ticked}", session=name, body=ticked), f"{method} by {name}"
            is_refused = response.status_code in (403, 404, 405)
            if method != "POST":
                assert not response.changed, who
            if name == "outsider" and not fits(route, LINKS):
                assert MARK not in response.body, who
            if is_open or response.status_code == 405:
                continue
            least = LEAST_ROLES[fits(route, LEAST_ROLES)][method == "POST"]
            if name == "outsider" and "*" not in route:
                continue  # The page is about their own queue.
            may = ROLES.index(name if name in ROLES else "anyone") >= ROLES.index(least)
            assert is_refused != may, f"{who} got {response.status_code}"
            assert may or not response.changed, who

        anonymous = call(method, path, token="admin")  # An API token is no login.
        assert not anonymous.changed
        assert is_open or anonymous["Location"].startswith("/login/")

    forged = call("POST", path, session="admin", csrf=True)
    assert not forged.changed
    assert route in FOR_PROGRAMS or (forged.status_code, forged.templates[0].name) == (403, "403_csrf.html")


@pytest.mark.parametrize("route", API)
def test_an_api_call_is_for_its_callers_alone_and_a_get_changes_nothing(route, made, call):
    path = path_for(route, made)
    decision = '{"action": "abort", "message": "Stop"}'
    bodies = {"batches": f'{{"escalation_ids": ["{made.open["id"]}"], "decision": {decision}}}', "decision": decision}
    body = bodies.get(route.rpartition("/")[2], '{"task_id": "new", "brief": "Sync"}')
    for method in ("GET",) if route.endswith("openapi.json") else ("GET", "HEAD", "POST", "DELETE"):
        served = set()
        for name in (*ANY_MEMBER, *AGENTS, "nobody"):
            credential = {"session": "admin"} if name == "nobody" else {"token": name}  # A login is no API token.
            response = call(method, path, body=body, **credential)
            if response.status_code < 300:
                served.add(name)
            else:
                assert response.status_code in ((401, 405) if name == "nobody" else (403, 404, 405)), (method, name)
            assert (method == "POST" and name in served) or not response.changed, (method, name)
            assert name in MEMBERS | {"agent"} or MARK not in response.body, (method, name)
        assert served == API_CALLERS.get(f"{method} {route.removeprefix('/api/v1/')}", set()), method
