import pytest

from tests.support.callers import at_once, case_path, html
from tests.support.incidents import ids, storm, text


def incident_path(member):
    return f"/incidents/{member.get('/incidents').json()['items'][0]['id']}/"


@pytest.mark.django_db(transaction=True)
def test_200_reports_of_one_new_failure_at_once_are_one_incident(make_agent, operator):
    def reports(agent):
        return lambda: [agent.escalate(error=f"401 Unauthorized (request req_{n:012x}a7f3)") for n in range(25)]

    at_once(*(reports(make_agent(f"bot-{number}")) for number in range(8)))

    [incident] = operator.get("/incidents").json()["items"]
    assert incident["open_count"] == len(operator.listed(incident=incident["id"], limit=200)) == 200
    assert "401 Unauthorized" in incident["summary"]


def test_incidents_hold_only_open_failures_with_an_error(agent, operator):
    revoked, _ = storm(agent, 3), storm(agent, 2, "limited", error="429 Too Many Requests")
    operator.decide(revoked[0])
    agent.escalate(kind="question", question="Which ledger?")
    agent.escalate(kind="approval", brief={"task": "Refund", "call": {"name": "refund", "args": {}}})
    agent.escalate(error=None)

    first = operator.get("/incidents", limit=1).json()
    second = operator.get("/incidents", limit=1, cursor=first["next_cursor"]).json()
    assert [(item["summary"][:3], item["open_count"]) for item in first["items"] + second["items"]] == [
        ("429", 2),
        ("401", 2),
    ]
    assert second["next_cursor"] is None
    assert operator.get("/incidents", cursor="next").status_code == 422


def test_only_the_queues_members_see_its_incidents(agent, auditor, outsider):
    storm(agent, 2)
    path = incident_path(auditor)
    assert (outsider.get("/incidents").json()["items"], agent.get("/incidents").status_code) == ([], 403)
    assert (outsider.pages.get(path).status_code, outsider.pages.post(f"{path}claim/").status_code) == (404, 404)
    assert auditor.pages.post(f"{path}claim/").status_code == 403
    assert "Decide all" not in text(auditor.page(path))


@pytest.mark.parametrize("path", ["nonsense", "1-%00", f"{'9' * 30}-abc", "1-abc"])
def test_an_unknown_incident_is_not_found(operator, path):
    assert operator.pages.get(f"/incidents/{path}/").status_code == 404


def test_the_page_lists_the_members_and_their_agents(agent, make_agent, operator):
    failures = [*storm(agent, 2), make_agent("billing-bot").escalate()]
    page = operator.page(incident_path(operator))
    assert [link.attributes["href"] for link in page.css("#members a")] == [case_path(case) for case in failures[::-1]]
    assert "ledger-bot (2), billing-bot (1)" in text(page)
    assert "Decide all 3" in text(operator.page(case_path(failures[0])), "#decide-once")


def test_an_incident_is_claimed_and_released_as_one(agent, operator, admin):
    storm(agent, 2)
    path = incident_path(operator)
    operator.pages.post(f"{path}claim/")
    agent.escalate()
    assert "Claimed by operator" in text(admin.page(path))
    operator.pages.post(f"{path}claim/", {"release": ""})
    assert "Claimed by" not in text(admin.page(path))


def test_a_page_from_before_a_colleagues_claim_does_not_take_it_over(agent, operator, admin):
    storm(agent, 2)
    path = incident_path(operator)

    def press_claim(page):
        holder = page.css_first("button[name=holder]").attributes["value"] or ""
        return html(operator.pages.post(f"{path}claim/", {"holder": holder}, follow=True))

    stale = operator.page(path)
    admin.pages.post(f"{path}claim/")
    page = press_claim(stale)
    assert "admin has just claimed this" in text(page)
    assert "Claimed by admin" in text(page)
    assert "Claimed by operator" in text(press_claim(page))


def test_the_page_of_an_incident_that_is_over_says_so(agent, operator):
    failures = storm(agent, 2)
    path = incident_path(operator)
    operator.post("/batches", {"escalation_ids": ids(failures), "decision": {"action": "resubmit"}})
    assert "Nothing of this incident is open" in text(operator.page(path))
