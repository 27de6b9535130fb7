"""A rule holds what the operator saw, although the rule or its case changed meanwhile."""

from datetime import timedelta

import pytest

from escalations.models.rules import Rule
from tests.support.callers import html
from tests.support.decision_forms import decided, send, values_of
from tests.support.incidents import fail_again, save_rule, storm, text


@pytest.fixture
def path(agent, operator):
    failure = agent.escalate()
    operator.decide(failure)
    return save_rule(operator, failure).get_absolute_url()


def renew(operator, path, page):
    return operator.pages.post(path, values_of(page.css_first("form[data-send-once]")) | {"days": "10"})


@pytest.mark.parametrize(
    ("verb", "state", "words"), [("suspend", "Suspended", "was suspended"), ("end", "Expired", "expired or was ended")]
)
def test_renewing_asks_again_if_a_colleague_stopped_the_rule_meanwhile(operator, admin, path, verb, state, words):
    page = operator.page(path)
    admin.pages.post(f"{path}{verb}/")
    response = renew(operator, path, page)
    assert (response.status_code, Rule.objects.running().count()) == (422, 0)
    page = html(response)
    assert text(page, "#state") == state
    assert f"{words} after you opened this page" in text(page, "form [role=alert]")
    assert page.css_first("[name=days]").attributes["value"] == "10"
    assert (renew(operator, path, page).status_code, Rule.objects.running().count()) == (302, 1)


def test_renewing_asks_again_if_the_rule_suspended_itself_meanwhile(agent, operator, path):
    page = operator.page(path)
    for failure in storm(agent, 3):
        fail_again(agent, failure)
    assert text(html(renew(operator, path, page)), "#state") == "Suspended itself"
    assert not Rule.objects.running().exists()


def test_resuming_asks_again_if_the_rule_was_resumed_and_suspended_meanwhile(operator, admin, path, later):
    admin.pages.post(f"{path}suspend/")
    page = operator.page(path)
    later(timedelta(minutes=1))
    renew(admin, path, admin.page(path))
    admin.pages.post(f"{path}suspend/")
    assert (renew(operator, path, page).status_code, Rule.objects.running().count()) == (422, 0)


def test_resuming_a_rule_that_a_colleague_has_resumed_renews_it(operator, admin, path):
    admin.pages.post(f"{path}suspend/")
    page = operator.page(path)
    renew(admin, path, admin.page(path))
    assert renew(operator, path, page).status_code == 302
    assert Rule.objects.running().get().author == operator.record


def test_a_post_that_does_not_say_what_its_page_showed_resumes_the_rule(operator, path):
    operator.pages.post(f"{path}suspend/")
    operator.pages.post(path, {"days": 30, "hourly_limit": 5})
    assert Rule.objects.running().get().hourly_limit == 5


def test_a_rule_holds_the_operators_amendment_and_nothing_that_a_later_report_changed(agent, operator):
    case = agent.escalate(task_id="t", brief={"task": "Sync March", "constraints": ["Read only"], "proxy": "a"})
    latest = {"task": "Sync April", "constraints": ["Read only", "EU only"], "page": 7}
    agent.escalate(task_id="t", brief=latest)
    send(operator, case, "resubmit", constraints="Read only\nEU only\nGo slowly")
    assert decided(agent, case)["brief"] == latest | {"constraints": ["Read only", "EU only", "Go slowly"]}
    save_rule(operator, case)
    brief = {"task": "Sync June", "constraints": ["Be brief"], "proxy": "b"}
    assert agent.escalate(brief=brief)["decision"]["brief"] == brief | {"constraints": ["Be brief", "Go slowly"]}
