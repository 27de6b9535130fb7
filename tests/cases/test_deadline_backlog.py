"""Many deadlines pass together, and the duty hasn't applied them yet."""

import json
import threading
from datetime import UTC, datetime

import pytest

from escalations.cases.actions import deadlines
from escalations.duties import DUTIES
from escalations.models import Decision, Event, Task
from tests.support.callers import case_path

BACKLOG = 2 * deadlines.FEW + 5


@pytest.fixture(autouse=True)
def clock(time_machine):
    time_machine.move_to(datetime(2026, 3, 1, 9, tzinfo=UTC), tick=False)
    return time_machine


def fall_due(agent, clock, count=BACKLOG):
    filed = [agent.escalate(task_id=f"due-{number}", timeout_seconds=60) for number in range(count)]
    clock.shift(60)
    return filed


def ids(escalations):
    return [escalation["id"] for escalation in escalations]


def test_a_list_of_open_escalations_leaves_the_backlog_out_and_to_the_duty(agent, operator, clock):
    fall_due(agent, clock)
    live = agent.escalate(timeout_seconds=1)
    [incident] = operator.get("/incidents").json()["items"]
    assert incident["open_count"] == 1
    assert ids(operator.listed(incident=incident["id"])) == [live["id"]]
    assert "1 open failure " in operator.page(f"/incidents/{incident['id']}/").text()
    assert len(operator.page("/history/", state="open").css("#results tbody tr")) == 1
    for caller in (agent, operator):
        assert ids(caller.listed(state="open")) == ids(caller.listed(state="open", q="ledger")) == [live["id"]]
    assert not Decision.objects.exists()


def test_a_supervisor_sees_none_of_the_backlog(make_agent, clock):
    planner = make_agent("planner")
    coder = make_agent("coder", supervisor=planner)
    fall_due(coder, clock)
    live = coder.escalate()
    assert ids(planner.get("/inbox").json()["items"]) == [live["id"]]
    assert ids(planner.listed()) == ids(planner.listed(agent="coder")) == [live["id"]]
    assert not Decision.objects.exists()


@pytest.mark.parametrize("limit", [3, deadlines.FEW + 2])
def test_paging_shows_every_escalation_closed_and_applies_only_each_pages_deadlines(agent, operator, clock, limit):
    filed = fall_due(agent, clock)
    page = operator.get("/escalations", limit=limit).json()
    assert Decision.objects.count() == len(page["items"]) == limit
    items = page["items"]
    while cursor := page["next_cursor"]:
        page = operator.get("/escalations", limit=limit, cursor=cursor).json()
        items += page["items"]
        assert not page["warnings"]
    assert ids(items) == ids(reversed(filed))
    assert {(item["state"], item["decision"]["decided_by"]["type"]) for item in items} == {("decided", "deadline")}


def test_the_desk_leaves_the_backlog_out_and_to_the_duty(agent, operator, clock):
    first, *_ = fall_due(agent, clock)
    live = agent.escalate(error="KeyError: 'region'")
    shown = operator.page("/").html
    assert live["id"] in shown
    assert first["id"] not in shown
    operator.page("/desk/holds/")
    assert "Closing" in operator.page("/batches/new/", escalation=first["id"]).text()
    assert "Closing" in operator.page(f"/tasks/{Task.objects.get(name='due-0').pk}/").text()
    assert not Decision.objects.exists()


def test_an_export_shows_the_backlog_closed_or_is_refused(agent, operator, clock, monkeypatch):
    fall_due(agent, clock)
    monkeypatch.setattr(deadlines, "_MAX_PER_REQUEST", 3)
    assert operator.pages.post("/history/export/?state=decided", {"format": "jsonl"}).status_code == 503
    lines = operator.pages.post("/history/export/", {"format": "jsonl"}).getvalue().splitlines()
    assert [json.loads(line)["state"] for line in lines] == ["decided"] * BACKLOG


def test_history_shows_none_of_the_backlog_as_open(agent, operator, clock):
    fall_due(agent, clock)
    rows = operator.page("/history/").css("#results tbody tr")
    assert len(rows) == BACKLOG
    assert not [row for row in rows if "Open" in row.text()]


def test_a_list_by_decision_is_refused_until_it_is_whole_and_needs_no_duty(agent, operator, clock, monkeypatch):
    fall_due(agent, clock)
    monkeypatch.setattr(deadlines, "_MAX_PER_REQUEST", BACKLOG - deadlines.FEW - 1)
    assert "Many deadlines have just passed" in operator.page("/", view="decided").text()
    refused = operator.get("/escalations", state="decided")
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert len(operator.listed(state="decided")) == BACKLOG


def test_a_list_by_decision_waits_only_for_the_deadlines_that_it_could_show(agent, make_agent, clock, monkeypatch):
    neighbour = make_agent("neighbour")
    own = neighbour.escalate(timeout_seconds=60)
    first, *_ = fall_due(agent, clock)
    monkeypatch.setattr(deadlines, "_MAX_PER_REQUEST", 1)
    assert ids(neighbour.listed(state="decided")) == [own["id"]]
    assert ids(agent.listed(state="decided", task_id="due-0")) == [first["id"]]


def test_a_case_neither_counts_nor_claims_its_overdue_siblings(agent, operator, clock):
    fall_due(agent, clock)
    live = agent.escalate()
    assert "open cases" not in operator.page(case_path(live)).text()
    operator.pages.post(f"{case_path(live)}claim/")
    assert Event.objects.filter(type="escalation.claimed").count() == 1


def test_a_page_of_the_backlog_is_refused_while_other_readers_apply_theirs(agent, operator, clock, monkeypatch):
    fall_due(agent, clock)
    monkeypatch.setattr(deadlines, "_page_slots", threading.Semaphore(0))
    for response in (operator.get("/escalations"), operator.pages.get("/history/")):
        assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
        assert "Many deadlines have just passed" in response.text
    assert [item["state"] for item in agent.listed(task_id="due-0")] == ["decided"]


def test_insights_count_the_backlog_as_the_duty_will_close_it(agent, operator, clock):
    agent.escalate()
    fall_due(agent, clock)
    before = operator.page("/insights/").css_first("#by-end").text()
    assert not Decision.objects.exists()
    DUTIES["deadlines"].run()
    after = operator.page("/insights/").css_first("#by-end").text()
    assert before == after
    assert "Still open" in before


def test_nothing_in_the_backlog_takes_a_late_decision(agent, operator, clock):
    first, *rest = fall_due(agent, clock)
    assert operator.post(f"/escalations/{first['id']}/decision", {"action": "resubmit"}).status_code == 409
    batch = operator.post("/batches", {"escalation_ids": ids(rest), "decision": {"action": "resubmit"}}).json()
    assert batch["decided"] == []
    assert set(Decision.objects.values_list("decided_by_type", flat=True)) == {"deadline"}


def test_a_reader_applies_its_own_queues_few_deadlines_and_no_others(agent, make_agent, outsider, other_queue, clock):
    neighbour = make_agent("neighbour", other_queue)
    own = neighbour.escalate(timeout_seconds=60)
    fall_due(agent, clock)
    assert ids(outsider.listed(state="decided")) == [own["id"]]
    assert Decision.objects.count() == 1


def test_a_due_hold_does_not_wait_for_the_backlog(agent, operator, clock):
    held = agent.escalate()
    operator.pages.post(f"{case_path(held)}decide/", {"action": "abort", "message": "Stop"})
    fall_due(agent, clock)
    assert not Decision.objects.exists()
    assert operator.listed(state="open") == []
    assert [decision.escalation.public_id for decision in Decision.objects.all()] == [held["id"]]


def test_the_duty_takes_the_queues_in_turn(agent, make_agent, other_queue, clock):
    make_agent("neighbour", other_queue).escalate(timeout_seconds=61)
    fall_due(agent, clock)
    clock.shift(1)
    DUTIES["deadlines"].run()
    queues = list(Event.objects.filter(type="escalation.decided").order_by("pk").values_list("queue__name", flat=True))
    assert len(queues) == BACKLOG + 1
    assert queues.index("other") <= deadlines.FEW


def test_erasing_a_task_applies_only_its_own_deadline(agent, admin, clock):
    fall_due(agent, clock)
    task = Task.objects.get(name="due-0")
    assert admin.pages.post(f"/tasks/{task.pk}/erase/", {"understood": "on"}).status_code == 302
    assert Decision.objects.get().escalation.task == task
