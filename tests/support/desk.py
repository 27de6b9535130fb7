"""Reading and working the desk's pages."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.callers import case_path


def alone(agent, task, **report):
    """A failure without an error, which joins no incident."""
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


def queries_for(member, path):
    with CaptureQueriesContext(connection) as queries:
        assert member.pages.get(path).status_code in (200, 204)
    return len(queries)


def refresh(page):
    """What the desk does by itself every few seconds, without the wait."""
    with page.expect_response(lambda response: "/desk/live/" in response.url):
        page.evaluate("dispatchEvent(new Event('online'))")


def clear(server):
    """Withdraws what earlier tests of the file left open."""
    for escalation in server.agent.listed(state="open", limit=200):
        server.agent.post(f"/escalations/{escalation['id']}/withdraw")
