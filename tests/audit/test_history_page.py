from django.db import connection
from django.test.utils import CaptureQueriesContext

from escalations.cases.filters import FilterForm
from escalations.models import Membership
from tests.support.callers import case_path, html


def tasks(page):
    return [each.text() for each in page.css("#results .mono")]


def test_matches_are_highlighted_where_they_are(agent, auditor):
    brief = {"task": "Sync", "context": "x " * 200 + "the <b>Refunds</b> of March " + "y " * 200}
    agent.escalate(brief=brief, summary="<img src=x onerror=alert(1)> 請求書の同期 ReadTimeout")
    page = auditor.page("/history/", q="refund 同期 timeout")
    assert [each.text() for each in page.css(".result-summary mark")] == ["同期", "ReadTimeout"]
    assert [each.text() for each in page.css(".excerpt mark")] == ["Refunds"]
    assert page.css_first(".excerpt").text().startswith("Brief …")
    assert not page.css("#results img, #results b")


def test_every_filter_has_a_control_that_shows_the_value_in_the_url(auditor):
    values = dict.fromkeys(FilterForm.base_fields, "x")
    page = html(auditor.pages.get("/history/", values))
    shown = {each.attributes["name"]: each.attributes["value"] for each in page.css("[role=search] input")}
    shown |= {each.parent.attributes["name"]: each.attributes["value"] for each in page.css("option[selected]")}
    assert shown == values


def test_each_filter_narrows_the_page(agent, operator):
    decided = agent.escalate(task_id="decided", severity="high")
    operator.pages.post(case_path(decided) + "claim/")
    operator.decide(decided)
    agent.attempt("decided", result={"status": "done"})
    withdrawn = agent.escalate(task_id="withdrawn", error="It went oddly")
    agent.post(f"/escalations/{withdrawn['id']}/withdraw")
    for_decided = {
        "state": "Decided", "action": "resubmit", "decided_by": "operator", "decided_by_type": "operator", "via": "api",
        "outcome": "worked", "severity": "high", "claimed": "true", "error_class": "permanent",
        "fingerprint": decided["fingerprint"], "without_person": "false", "task_id": "decided",
    }  # fmt: skip
    for name, value in for_decided.items():
        assert tasks(operator.page("/history/", **{name: value})) == ["decided"], name
    assert tasks(operator.page("/history/", without_person="true", claimed="false")) == ["withdrawn"]
    assert len(tasks(operator.page("/history/", reason="Requested", agent="ledger-bot", queue="default"))) == 2
    for name in ("reason", "agent", "queue", "fingerprint", "incident", "task_id", "decided_by"):
        assert tasks(operator.page("/history/", **{name: "1-\0"})) == []


def test_the_cases_of_several_queues_are_merged_by_time(agent, make_agent, auditor, other_queue, monkeypatch):
    monkeypatch.setattr("escalations.audit.views.history._PAGE_SIZE", 2)
    Membership.objects.create(user=auditor.record, queue=other_queue, role="auditor")
    elsewhere = make_agent("elsewhere", other_queue)
    for number, each in enumerate([agent, elsewhere, elsewhere, agent, elsewhere]):
        each.escalate(task_id=number)
    pages = [auditor.page("/history/")]
    while following := pages[-1].css_first("a[rel=next]"):
        pages.append(auditor.page(following.attributes["href"]))
    assert list(map(tasks, pages)) == [["4", "3"], ["2", "1"], ["0"]]


def test_a_bad_filter_is_named_and_the_search_is_kept(auditor):
    response = auditor.pages.get("/history/", {"q": "refund", "since": "last March"})
    assert response.status_code == 422
    assert "Since must be a time" in html(response).css_first("main [role=alert]").text()
    assert html(response).css_first("[name=q]").attributes["value"] == "refund"
    assert auditor.pages.get("/history/", {"cursor": "nonsense"}).status_code == 422


def test_the_pages_cost_the_same_queries_for_one_case_as_for_many(agent, operator):
    def queries():
        counts = []
        for path in ("/history/", "/history/?q=mirror", "/events/", "/insights/"):
            operator.page(path)
            with CaptureQueriesContext(connection) as captured:
                operator.page(path)
            counts.append(len(captured))
        return counts

    def add(count):
        for _ in range(count):
            operator.decide(agent.escalate(), message="Use the mirror")

    add(2)
    few = queries()
    add(6)
    assert queries() == few
