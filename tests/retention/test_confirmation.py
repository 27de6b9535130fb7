"""A retention period that would delete content is saved only after the admin has seen how much."""

from datetime import timedelta

import pytest

from escalations import clock
from escalations.models import Attempt, Transcript
from escalations.models.retention import Retention
from tests.retention.test_retention import REPORT, TRANSCRIPT, keep_for, sweep
from tests.support.callers import html
from tests.support.desk import words

PATH = "/settings/default/retention/"


def days_ago(days):
    return clock.set_to(clock.now() - timedelta(days=days))


@pytest.fixture
def admin(make_agent, make_member, other_queue):
    """The admin of a queue with old content. Events must be in order of time, so the callers are old too."""
    with days_ago(50):
        agent = make_agent("ledger-bot")
        admin = make_member("admin", "admin")
        make_agent("elsewhere", other_queue).attempt(error="503", transcript=TRANSCRIPT)
        agent.escalate(task_id="still-open", transcript=TRANSCRIPT)
        admin.decide(agent.escalate(**REPORT))
        agent.attempt("one", result={"status": "done"})
    with days_ago(20):
        agent.attempt("two", error="503", transcript=TRANSCRIPT)
    return admin


def ask(admin, days):
    response = admin.pages.post(PATH, {"days": days})
    assert response.status_code == 200
    return html(response)


def amounts(page):
    return [words(node) for node in page.css("#losses li")]


def confirm(admin, page, **changes):
    fields = {node.attributes["name"]: node.attributes["value"] for node in page.css("#confirm [name]")}
    return admin.pages.post(PATH, fields | changes).status_code


def content():
    return Transcript.objects.count(), Attempt.objects.exclude(error=None, result=None).count()


def test_nothing_is_deleted_until_the_admin_confirms_and_then_what_was_shown(admin):
    page = ask(admin, 30)
    assert amounts(page) == [
        "1 transcript",
        "1 attachment",
        "1 link",
        "1 trace id",
        "The details of 2 attempts",
        "The unknown fields of 1 escalation",
    ]
    sweep(0)
    assert (Retention.objects.exists(), content()) == (False, (4, 5))
    assert confirm(admin, page) == 302
    sweep(0)
    assert content() == (3, 3)


def test_a_shorter_period_counts_only_what_is_left(admin):
    confirm(admin, ask(admin, 30))
    sweep(0)
    assert amounts(ask(admin, 10)) == ["1 transcript", "The details of 1 attempt"]


def test_a_confirmation_covers_only_the_period_that_it_was_asked_for(admin):
    assert confirm(admin, ask(admin, 30), days=10) == 200
    assert not Retention.objects.exists()


def test_a_change_that_deletes_nothing_more_is_saved_at_once(admin):
    assert keep_for(admin, 60) == 302
    confirm(admin, ask(admin, 10))
    assert [keep_for(admin, days) for days in (10, 30, "")] == [302] * 3
