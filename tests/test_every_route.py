"""Call every route as every kind of caller. A new route gets the strict defaults until it is listed here."""

from contextlib import contextmanager
from datetime import timedelta
from fnmatch import fnmatchcase

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.test import Client

from escalations import clock
from escalations.models import Token
from tests.oncall.mock_servers import MockHttpServer
from tests.support.everything import MARK, make_everything
from tests.support.routes import all_routes, path_for

pytestmark = pytest.mark.django_db

ROUTES = all_routes()
API = [route for route in ROUTES if route.startswith("/api/v1/") and route not in ("/api/v1/", "/api/v1/docs")]
PAGES = [route for route in ROUTES if route not in API]

# No login is needed: the page holds nothing, or its path is the credential.
FOR_PROGRAMS = ["/healthz", "/readyz", "/metrics", "/api/v1/", "/api/v1/docs", "/slack/interactions/"]
PUBLIC = [*FOR_PROGRAMS, "/login/", "/logout/", "/sso/login/", "/sso/callback/"]
LINKS = ["/setup/*", "/invitations/*", "/password/*", "/on-call/feeds/*", "/slack/link/*"]

# The minimum role to (read, post), by the first matching pattern. "anyone" is any member of any queue.
ROLES = ["anyone", "auditor", "operator", "admin"]
MINIMUM_ROLES = {
    "/account/tokens/?/revoke/": ("admin", "admin"),  # It is the admin's own token.
    "/account/slack/?/unlink/": ("admin", "admin"),  # Likewise.
    "/account/*": ("anyone", "anyone"),
    "/sso/link/": ("anyone", "anyone"),
    "/on-call/me/*": ("anyone", "anyone"),
    "/events/verify/": ("anyone", "anyone"),
    "/history/export/": ("anyone", "anyone"),
    "/batches/?/dismiss/": ("auditor", "auditor"),  # Dismisses only their own banner.
    "/reminders/dismiss/": ("anyone", "anyone"),  # Likewise.
    "/batches/new/": ("operator", "operator"),
    "/settings/": ("anyone", "admin"),
    "/settings/*": ("admin", "admin"),
    "/on-call/channels/*": ("admin", "admin"),
    "/on-call/schedules/?/revoke-feeds/": ("admin", "admin"),
    "/tasks/?/erase/": ("admin", "admin"),
    "/rules/?/narrow/": ("admin", "admin"),
    "/escalations/?/decide/*": ("operator", "operator"),
    "/escalations/?/rule/": ("operator", "operator"),
    "/escalations/?/approvers/": ("admin", "admin"),
    "*": ("auditor", "operator"),
}

MEMBERS = {"admin", "operator", "auditor"}
AGENTS = {"agent", "other_agent", "outside_agent"}
OPERATORS = MEMBERS - {"auditor"}
ANY_MEMBER = MEMBERS | {"outsider"}
API_CALLERS = {
    "GET openapi.json": ANY_MEMBER | AGENTS | {"nobody"},
    "GET escalations": ANY_MEMBER | AGENTS,
    "POST escalations": AGENTS,
    "POST attempts": AGENTS,
    "GET escalations/*": MEMBERS | {"agent"},
    "GET escalations/*/attachments/*": MEMBERS | {"agent"},
    "GET escalations/*/attempts": MEMBERS | {"agent"},
    "GET escalations/*/decision": MEMBERS | {"agent"},
    "POST escalations/*/decision": OPERATORS,
    **{f"POST escalations/*/{verb}": OPERATORS for verb in ("claim", "release", "assign", "snooze", "comments")},
    "GET escalations/*/comments": MEMBERS,
    "POST escalations/*/withdraw": {"agent"},
    "POST escalations/*/take": {"agent"},
    "POST escalations/*/park": {"agent"},
    "POST tasks/resume": AGENTS,
    "GET escalations/*/transcript": MEMBERS | {"agent"},
    "GET tasks/transcript": {"agent"},
    "GET turns": AGENTS,
    "POST turns": AGENTS,
    "POST turns/lease": {"agent"},
    "POST continuations/hold": AGENTS,
    "POST continuations/release": AGENTS,
    "POST continuations/collect": AGENTS,
    "GET inbox": AGENTS,
    "GET callback-secret": AGENTS,
    "GET events": ANY_MEMBER,
    "GET incidents": ANY_MEMBER,
    "POST batches": OPERATORS,
    "GET batches/*": MEMBERS,
    "POST batches/*/release": OPERATORS,
    "POST batches/*/stop": OPERATORS,
}
# A poll records that its agent is waiting.
IGNORED_COLUMNS = {"Escalation": {"last_waited_at", "waiting_until"}}


@pytest.fixture(scope="module")
def made(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), rolled_back(), MockHttpServer() as advisor:
        made = make_everything(advisor.url)
        Token.objects.update(last_used_at=clock.now() + timedelta(hours=1))  # Otherwise every call would write it.
        made.rows = all_rows()
        yield made


@contextmanager
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def all_rows():
    def columns(model):
        return [
            field.attname
            for field in model._meta.concrete_fields
            if field.name not in IGNORED_COLUMNS.get(model.__name__, ())
        ]

    models = apps.get_models(include_auto_created=True)
    return {model.__name__: list(model.objects.order_by("pk").values_list(*columns(model))) for model in models}


def rows_written():
    """Count the rows that this connection has written, by any means."""
    in_postgresql = "SELECT sum(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_xact_user_tables"
    with connection.cursor() as cursor:
        cursor.execute("SELECT total_changes()" if connection.vendor == "sqlite" else in_postgresql)
        return cursor.fetchone()


@pytest.fixture
def call(made, monkeypatch):
    """Make one request and roll it back. `response.changed` names the tables that it changed."""
    # A view may close its connection before a slow call, which would lose the uncommitted fixtures.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    clients = {strict: Client(enforce_csrf_checks=strict) for strict in (False, True)}

    def call(method, path, *, session=None, token=None, body="", csrf=False):
        client = clients[csrf]
        client.cookies.clear()
        if session:
            client.cookies["sessionid"] = getattr(made, session).pages.cookies["sessionid"].value
        headers = {"Authorization": f"Bearer {getattr(made, token).token}"} if token else {}
        with rolled_back():
            before = rows_written()
            response = client.generic(method, path, body, "application/x-www-form-urlencoded", headers=headers)
            response.body = response.getvalue().decode(errors="replace")
            if rows_written() == before:
                response.changed = set()
            elif method == "POST" and response.status_code < 400:
                response.changed = {"something"}  # That is allowed, and finding out what is slow.
            else:
                response.changed = {name for name, rows in all_rows().items() if rows != made.rows[name]}
        assert response.status_code < 500, (method, session, token)
        return response

    return call


def first_match(route, patterns):
    return next((pattern for pattern in patterns if fnmatchcase(route, pattern)), None)


@pytest.mark.parametrize("route", PAGES)
def test_a_page_checks_roles_and_writes_only_on_a_post_with_a_csrf_token(route, made, call):
    path = path_for(route, made)
    is_open = first_match(route, PUBLIC + LINKS)
    selection = f"escalation={made.open['id']}" if route == "/batches/new/" else ""
    for method in ("GET", "HEAD", "POST"):
        for name in ("admin", "operator", "auditor", "outsider") if method != "HEAD" else ("admin",):
            response = call(method, f"{path}?{selection}", session=name, body=selection)
            who = f"{method} by {name}"
            is_refused = response.status_code in (403, 404, 405)
            if method != "POST":
                assert not response.changed, who
            if name == "outsider" and not first_match(route, LINKS):
                assert MARK not in response.body, who
            if is_open or response.status_code == 405:
                continue
            minimum = MINIMUM_ROLES[first_match(route, MINIMUM_ROLES)][method == "POST"]
            if name == "outsider" and "*" not in route:
                continue  # The page is about their own queue.
            allowed = ROLES.index(name if name in ROLES else "anyone") >= ROLES.index(minimum)
            assert is_refused != allowed, f"{who} got {response.status_code}"
            assert allowed or not response.changed, who

        anonymous = call(method, path, token="admin")  # An API token isn't a login.
        assert not anonymous.changed
        assert is_open or anonymous["Location"].startswith("/login/")

    forged = call("POST", path, session="admin", csrf=True)
    assert not forged.changed
    assert route in FOR_PROGRAMS or (forged.status_code, forged.templates[0].name) == (403, "403_csrf.html")


@pytest.mark.parametrize("route", API)
def test_an_endpoint_serves_only_its_callers_and_a_get_changes_nothing(route, made, call):
    path = path_for(route, made)
    decision = '{"action": "abort", "message": "Stop"}'
    bodies = {"batches": f'{{"escalation_ids": ["{made.open["id"]}"], "decision": {decision}}}', "decision": decision}
    bodies |= {"take": '{"holder": "a"}', "turns": '{"task_id": "new", "brief": "Sync", "number": 1, "agent": "a"}'}
    bodies["lease"] = '{"task_id": "open", "holder": "a", "lease_seconds": 30}'
    bodies |= dict.fromkeys(("hold", "release", "collect"), '{"task_id": "new", "holder": "a", "topics": []}')
    bodies |= {"assign": '{"user": "admin"}', "snooze": '{"minutes": 5}', "comments": '{"text": "Looking"}'}
    verb = route.rpartition("/")[2]
    body = bodies.get(verb, '{"task_id": "new", "brief": "Sync"}')
    if verb == "take":
        path = path.replace(made.open["id"], made.decided["id"])
    elif verb == "turns":
        path += "?task_id=new"
    elif route.endswith("tasks/transcript"):
        path += f"?task_id={made.open['task_id']}"
    for method in ("GET",) if route.endswith("openapi.json") else ("GET", "HEAD", "POST", "DELETE"):
        served = set()
        for name in (*ANY_MEMBER, *AGENTS, "nobody"):
            credential = {"session": "admin"} if name == "nobody" else {"token": name}  # A login isn't an API token.
            response = call(method, path, body=body, **credential)
            if response.status_code < 300:
                served.add(name)
            else:
                assert response.status_code in ((401, 405) if name == "nobody" else (403, 404, 405)), (method, name)
            assert (method == "POST" and name in served) or not response.changed, (method, name)
            assert name in MEMBERS | {"agent"} or MARK not in response.body, (method, name)
        assert served == API_CALLERS.get(f"{method} {route.removeprefix('/api/v1/')}", set()), method
