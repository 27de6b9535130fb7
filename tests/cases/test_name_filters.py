"""A filter on a name ignores letter case and surrounding spaces."""

import pytest

from escalations.accounts.actions import users
from escalations.models import Escalation, Membership, Queue
from escalations.rules.actions import RuleOptions, create_rule
from tests.cases.test_filters import api, case_list, download, export_command, history


@pytest.mark.parametrize("surface", [case_list, history, api, download, export_command])
def test_a_name_matches_however_it_is_typed(make_agent, make_member, command, surface):
    member = make_member("Équipe-Nuit")
    escalation = make_agent("Ledger-Bot").escalate(task_id="job-1")
    member.decide(escalation)
    incident = Escalation.objects.get().incident_id
    queries = [
        {"decided_by": " équipe-NUIT "},
        {"agent": "ledger-bot "},
        {"queue": " Default"},
        {"task_id": "job-1 "},
        {"incident": f" {incident.upper()} ", "state": "decided"},
    ]
    for query in queries:
        assert surface(member, command, query) == {escalation["id"]}, query
    assert surface(member, command, {"decided_by": "équipe"}) == set()


def test_a_decider_is_found_by_a_former_name(agent, operator):
    operator.decide(agent.escalate())
    users.rename_user(operator.record, "day-shift")
    assert (len(operator.listed(decided_by="OPERATOR")), operator.listed(decided_by="day-shift")) == (1, [])


def test_a_supervisor_a_rule_and_the_deadline_are_found_too(make_agent, make_member, agent, time_machine):
    author = make_member("Night-Shift")
    boss = make_agent("Boss")
    boss.decide(make_agent("mail-bot", supervisor=boss).escalate(error="It went oddly"))
    first = agent.escalate()
    author.decide(first, "abort", message="Stop")
    rule = create_rule(Escalation.objects.get(public_id=first["id"]), author.record, RuleOptions())
    agent.escalate()
    agent.escalate(error=None, timeout_seconds=5)
    time_machine.move_to(Escalation.objects.latest("pk").deadline_at)
    for name, type in [("boss", "supervisor"), (rule.name.upper(), "rule"), ("Deadline", "deadline")]:
        assert [item["decision"]["decided_by"]["type"] for item in author.listed(decided_by=name)] == [type]


def test_agents_whose_names_differ_only_in_case_are_told_apart(make_agent, operator, other_queue):
    Membership.objects.create(user=operator.record, queue=other_queue, role="operator")
    make_agent("Bill-Bot", other_queue).escalate()
    for name in ("bill-bot", "Bill-bot"):
        make_agent(name).escalate()
    assert [item["agent"] for item in operator.listed(agent="bill-bot ")] == ["bill-bot"]
    assert len(operator.listed(agent="BILL-BOT")) == 3


def test_the_audit_logs_filters_ignore_case_too(agent, operator):
    escalation = agent.escalate()
    operator.decide(escalation)
    for query in ({"actor": "OPERATOR "}, {"queue": "Default"}, {"escalation_id": escalation["id"].upper()}):
        assert len(operator.get("/events", type="escalation.decided", **query).json()["items"]) == 1, query
    assert operator.get("/events", actor="Command Line").json()["items"]


def test_an_export_is_logged_however_its_queue_is_typed(auditor, command):
    download(auditor, command, {"queue": " DEFAULT "})
    assert [item["queue"] for item in auditor.get("/events", type="queue.exported").json()["items"]] == ["default"]


def test_a_list_selects_the_name_that_the_url_means(make_agent, operator):
    make_agent("Ledger-Bot").escalate()
    assert operator.page("/", agent="ledger-bot").css_first("[name=agent] [selected]").text() == "Ledger-Bot"
    assert operator.page("/insights/", queue="Default ").css_first("#total a").text() == "1"


def test_the_spelling_of_another_teams_queue_is_not_revealed(operator):
    Queue.objects.create(name="Project-Heron")
    for path in ("/", "/history/", "/events/"):
        assert "Project-Heron" not in operator.page(path, queue="project-heron").html
