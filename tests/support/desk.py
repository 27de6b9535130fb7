"""Helpers for reading and using the desk's pages."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.callers import case_path


def escalate_alone(agent, task, **report):
    """Escalate a failure without an error, so that it joins no incident."""
    return agent.escalate(brief=task, error=None, **report)


def words(node):
    return " ".join(node.text().split())


def titles(member, **query):
    return [words(title) for title in member.page("/", **query).css(".case-row b")]


def act(member, escalation, verb, *, htmx=False, **fields):
    headers = {"HX-Request": "true"} if htmx else {}
    return member.pages.post(f"{case_path(escalation)}{verb}/", fields, headers=headers)


def status(member, escalation):
    return words(member.page(case_path(escalation)).css_first("#case-status"))


def count_queries(member, path):
    with CaptureQueriesContext(connection) as queries:
        assert member.pages.get(path).status_code in (200, 204)
    return len(queries)


def refresh(page):
    """Trigger the desk's periodic refresh now."""
    with page.expect_response(lambda response: "/desk/live/" in response.url):
        page.evaluate("dispatchEvent(new Event('online'))")


def withdraw_all(server):
    """Withdraw the escalations that earlier tests in the file left open."""
    for escalation in server.agent.listed(state="open", limit=200):
        server.agent.post(f"/escalations/{escalation['id']}/withdraw")
