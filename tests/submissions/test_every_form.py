"""Send every form on every page twice. A new form fails here until it acts with FILLED_IN, or is exempt."""

import re
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import pytest
from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.urls import get_resolver, resolve

from escalations.models import Event, Queue, Task
from escalations.models.rules import Rule
from escalations.submissions.keys import EXEMPT_ROUTES
from tests.oncall.mock_servers import MockHttpServer
from tests.support.accounts import lock_out, lock_out_address, new_password
from tests.support.callers import PASSWORD, html
from tests.support.everything import ISSUER, make_everything
from tests.support.routes import all_routes, path_for
from tests.support.slack.web_api import WebApi
from tests.support.submissions import browser_values

PAGES = [route for route in all_routes() if not route.startswith(("/api/", "/healthz", "/readyz", "/metrics"))]
CHANNEL = {"kind": "email", "target": "night-shift@example.com"}
# What to type, by route name, where a form's initial values would be refused or would change nothing.
FILLED_IN = {
    "case-approvers": {"approvers": "{colleague}"},
    "queue-approvers": {"tool": "refund", "required": "2"},
    "case-comment": {"text": "Looking"},
    "member-role": {"role": "admin"},
    "my-channels": CHANNEL,
    "my-time-zone": {"time_zone": "Asia/Tokyo"},
    "password-change": new_password("quite another one", old_password=PASSWORD),
    "policy-new": {"severity": "3", "form-0-people": "{colleague}"},
    "profile": {"username": "day-shift"},
    "agent-supervisor": {"supervisor_name": "billing-bot"},
    "queue-advisor": {"model": "another"},
    "queue-agents": {"name": "new-bot"},
    "queue-channels": CHANNEL,
    "queue-error-line-add": {"text": "ledger is busy", "classed_as": "transient"},
    "queue-limits": {"attempt_cap": "17"},
    "queue-outages": {"threshold": "7"},
    "queue-retention": {"days": "36000"},
    "queue-slack": {"bot_token": WebApi.BOT_TOKEN},
    "queue-slack-channel": {"target": WebApi.CHANNEL},
    "queue-sso": {"group": "night-shift"},
    "queue-traces": {"url": "https://traces.example/{{trace_id}}"},
    "queues": {"name": "payments"},
    "schedule-new": {"name": "Weekends", "form-0-person": "{colleague}"},
    "rule-narrow": {"fingerprints": "{fingerprint}"},
    "task-erase": {"understood": "on"},
}
# An admin can't use these one-time links. tests/accounts/test_invitations.py shows that they work once.
ONE_TIME_LINKS = {"setup", "invitation"}


@contextmanager
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@pytest.fixture
def made(db, settings, slack):
    with MockHttpServer() as advisor:
        made = make_everything(advisor.url)
        Rule.objects.update(fingerprint=F("old_fingerprint"), old_fingerprint=None)  # So that it can be narrowed.
        lock_out("colleague")
        settings.OIDC_ISSUER = ISSUER  # So that the pages offer its forms. None that is sent calls the provider.
        settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, *settings.ALLAUTH_APPS]
        lock_out_address("127.0.0.2")
        made.finished_task = Task.objects.get(name="decided")
        made.admin.pages.post("/settings/default/error-lines/add/", {"text": "try later", "classed_as": "transient"})
        Queue.objects.update(heals_outages=None)  # So that the desk offers them.
        yield made


def route_name(url):
    return resolve(urlsplit(url).path).url_name


def buttons_on(response, url):
    """Yield the URL and the values that each button of the page's forms would post."""
    if not response.get("Content-Type", "").startswith("text/html"):
        return
    for form in html(response).css("form[method=post]"):
        for button in form.css("button:not([type=button])"):
            action = button.attributes.get("formaction") or form.attributes.get("action") or ""
            yield urljoin(url, action), browser_values(form, button)


def send_twice(client, url, values, *, may_confirm=True):
    """Return whether the form acted, following a page that asks for confirmation."""
    before = Event.objects.count()
    first = client.post(url, values)
    after = Event.objects.count()
    if after == before:
        asks = may_confirm and first.status_code in (200, 409)
        confirmations = [each for each in buttons_on(first, url) if asks and each[0] == url]
        return any(send_twice(client, *each, may_confirm=False) for each in confirmations)
    repeat = client.post(url, values, follow=True)
    assert Event.objects.count() == after, url
    assert "This form was already sent" in repeat.text, url
    return True


def test_every_form_acts_once(made):
    client = made.admin.pages
    session = client.cookies["sessionid"].value
    ids = {"colleague": made.colleague.record.pk, "fingerprint": made.rule.fingerprint}
    takes_posts = set()
    buttons = []
    for path in [*(path_for(route, made) for route in PAGES), f"/tasks/{made.finished_task.pk}/erase/"]:
        if route_name(path) not in EXEMPT_ROUTES | ONE_TIME_LINKS:
            buttons += buttons_on(client.get(path), path)
            with rolled_back():
                if client.post(path).status_code != 405:
                    takes_posts.add(route_name(path))

    acted = set()
    for url, values in buttons:
        name = route_name(url)
        if name not in EXEMPT_ROUTES:
            typed = {field: value.format(**ids) for field, value in FILLED_IN.get(name, {}).items()}
            client.cookies.clear()
            client.cookies["sessionid"] = session
            with rolled_back():
                if send_twice(client, url, values | typed):
                    acted.add(name)

    assert takes_posts - acted == set()


def test_every_form_in_a_template_has_the_tag_that_protects_it():
    templates = Path(settings.TEMPLATES[0]["DIRS"][0])
    forms = [
        (file.relative_to(templates), form)
        for file in templates.rglob("*.html")
        for form in re.findall(r'<form[^>]*(?:method="post"|hx-post).*?</form>', file.read_text(), re.DOTALL)
    ]

    assert len(forms) > 50
    assert [file for file, form in forms if not re.search(r"{% csrf_token %}|_form_start\.html", form)] == []


def test_every_exempt_route_exists():
    assert {name for name in EXEMPT_ROUTES if name not in get_resolver().reverse_dict} == set()
