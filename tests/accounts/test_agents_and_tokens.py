import pytest

from escalations.models import Agent
from tests.support.accounts import api_status, event_types, events, shown
from tests.support.callers import at_once, html

AGENTS = "/settings/default/agents/"


def supervise(admin, agent, supervisor):
    fields = {"supervisor_name": supervisor.record.name if supervisor else ""}
    return admin.pages.post(f"{AGENTS}{agent.record.pk}/supervisor/", fields)


def revoke_newest(person, path):
    person.pages.post(person.page(path).css_first("form[action$='/revoke/']").attributes["action"])


def test_a_new_name_gets_an_agent_and_a_token_that_is_shown_once(admin):
    response = admin.pages.post(AGENTS, {"name": " billing-bot "})
    token = shown(response, "token")

    assert f"Bearer {token}" in shown(response, "curl")
    assert "no-store" in response["Cache-Control"]
    assert "never used" in shown(response, "agents")
    assert api_status(token) == 200
    later = admin.pages.get(AGENTS)
    assert token not in later.text
    assert "last used" in shown(later, "agents")
    assert Agent.objects.get().name == "billing-bot"


def test_a_token_can_be_rotated_without_downtime(admin, agent):
    token = shown(admin.pages.post(AGENTS, {"name": "ledger-bot"}), "token")
    assert (api_status(agent.token), api_status(token)) == (200, 200)

    revoke_newest(admin, AGENTS)

    assert (api_status(agent.token), api_status(token)) == (200, 401)
    [event] = events("token.revoked")
    assert (event.actor_name, event.queue.name, event.data["holder"]) == ("admin", "default", "ledger-bot")


@pytest.mark.parametrize("name", ["", "  ", "a\0b", "a\nb", "x" * 101])
def test_an_unusable_name_is_refused_with_a_reason(admin, name):
    response = admin.pages.post(AGENTS, {"name": name})

    assert response.status_code == 422
    assert html(response).css_first(".errorlist").text()
    assert not Agent.objects.exists()


def test_an_agents_name_is_escaped(admin):
    response = admin.pages.post(AGENTS, {"name": "<img src=x>"})

    assert "<img src=x>" not in response.text + admin.pages.get("/agents/").text
    assert html(response).css_first("#new-token").text() == "The new token of <img src=x>"


def test_any_member_makes_and_revokes_tokens_of_their_own(auditor):
    token = shown(auditor.pages.post("/account/tokens/"), "token")
    assert api_status(token) == 200
    assert token not in auditor.pages.get("/account/tokens/").text

    revoke_newest(auditor, "/account/tokens/")

    assert api_status(token) == 401
    assert event_types("token.")[-2:] == ["token.created", "token.revoked"]


def test_nobody_revokes_another_persons_token(admin, operator):
    assert admin.pages.post(f"/account/tokens/{operator.record.tokens.get().pk}/revoke/").status_code == 404
    assert api_status(operator.token) == 200


def test_a_supervisor_gets_the_failures_that_are_filed_while_it_is_set(admin, agent, make_agent):
    planner = make_agent("planner")

    supervise(admin, agent, planner)
    first = agent.escalate()
    supervise(admin, agent, None)
    agent.escalate()

    assert [item["id"] for item in planner.get("/inbox").json()["items"]] == [first["id"]]
    changes = [(event.data["from"], event.data["to"]) for event in events("agent.supervisor_changed")]
    assert changes == [(None, "planner"), ("planner", None)]


def test_a_cycle_is_refused_and_spelled_out(admin, make_agent):
    top = make_agent("top")
    bottom = make_agent("bottom", supervisor=make_agent("middle", supervisor=top))

    response = supervise(admin, top, bottom)

    assert response.status_code == 422
    assert "top → bottom → middle → top" in response.text
    assert Agent.objects.get(name="top").supervisor is None


def test_a_supervisor_is_another_agent_of_the_same_queue(admin, agent, make_agent, other_queue):
    for supervisor in (agent, make_agent("stranger", other_queue)):
        assert "another agent of the same queue" in supervise(admin, agent, supervisor).text


@pytest.mark.django_db(transaction=True)
def test_concurrent_changes_cannot_create_a_cycle(admin, make_member, make_agent):
    colleague, one, two = make_member("colleague", "admin"), make_agent("one"), make_agent("two")

    answers = at_once(lambda: supervise(admin, one, two), lambda: supervise(colleague, two, one))

    assert sorted(answer.status_code for answer in answers) == [302, 422]
    assert Agent.objects.filter(supervisor=None).count() == 1


def test_every_member_sees_the_hierarchy_of_their_queues(auditor, make_agent, other_queue):
    planner = make_agent("planner")
    make_agent("reviewer")
    make_agent("coder", supervisor=make_agent("squad", supervisor=planner)).escalate()
    make_agent("stranger", other_queue)

    rows = [[cell.text(strip=True) for cell in row.css("td")] for row in auditor.page("/agents/").css("tbody tr")]

    assert [(name.lstrip("└\xa0"), *rest, seen != "Never") for name, *rest, seen in rows] == [
        ("planner", "The people", "0", "0", False),
        ("squad", "planner", "0", "1", False),
        ("coder", "squad", "1", "0", True),
        ("reviewer", "The people", "0", "0", False),
    ]
