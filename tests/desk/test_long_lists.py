"""Desk pages stay the same size, and run the same queries, however many agents, members and attempts there are."""

import tracemalloc
from datetime import date, time

import pytest

from escalations.desk.forms.agents import MAX_LISTED
from escalations.models import Actor, Agent, Escalation, Membership, Task, User
from escalations.models.oncall import Schedule
from escalations.oncall.actions.schedules import save_schedule
from tests.support.callers import case_path, html
from tests.support.decision_forms import decided, form_on, open_form, send
from tests.support.desk import act, count_queries, escalate_alone, status, titles, words


def add_agents(queue, numbers):
    Agent.objects.bulk_create(Agent(queue=queue, name=f"worker-{number:04}") for number in numbers)


def add_operators(queue, numbers):
    users = User.objects.bulk_create(User(username=f"person-{number:04}") for number in numbers)
    Membership.objects.bulk_create(Membership(user=user, queue=queue, role="operator") for user in users)


@pytest.fixture
def crowd(queue, other_queue):
    add_agents(queue, range(200))
    add_operators(queue, range(200))
    Agent.objects.create(queue=other_queue, name="worker-secret")


def test_more_agents_and_members_add_no_bytes_or_queries(crowd, queue, agent, operator):
    case = agent.escalate()
    paths = ["/", "/tasks/", case_path(case), f"{case_path(case)}live/"]

    def measure():
        return [(count_queries(operator, path), len(operator.page(path).css("*"))) for path in paths]

    before = measure()
    add_agents(queue, range(200, 2000))
    add_operators(queue, range(200, 2000))
    assert measure() == before
    assert len(operator.page(case_path(case)).html) < 60_000


def test_a_busy_desk_runs_a_fixed_number_of_queries(crowd, queue, agent, operator):
    schedule = Schedule(
        queue=queue, name="Primary", time_zone="UTC", days=7, first_day=date(2020, 1, 1), handover=time()
    )
    save_schedule(schedule, [operator.record], Actor.command())

    def add_case():
        attempts = [{"error": "KeyError: total", "result": {"row": row}} for row in range(4)]
        case = agent.escalate(attempts=attempts, transcript=[{"role": "user", "content": "Hello"}] * 20)
        act(operator, case, "claim")
        act(operator, case, "comment", text="Looking")
        return case

    add_case()
    path = case_path(add_case())
    for _ in range(2):
        assert count_queries(operator, "/") <= 21
        assert count_queries(operator, path) <= 41
        for _ in range(5):
            add_case()


@pytest.mark.parametrize(("others", "tag"), [(MAX_LISTED, "select"), (MAX_LISTED + 1, "input")])
def test_the_last_agent_can_take_a_handoff_whether_listed_or_typed(queue, agent, operator, others, tag):
    add_agents(queue, range(others))
    case = agent.escalate()
    assert operator.page(case_path(case)).css_first("[name=handoff]").tag == tag
    send(operator, case, "resubmit", handoff=f"worker-{others - 1:04}")
    assert decided(agent, case)["handoff"]["agent"] == f"worker-{others - 1:04}"


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("Worker-0199", "Similar names: worker-0199."),
        ("ledger-bot", "The Agents page lists the names."),
        ("worker-secret", "The Agents page lists the names."),
    ],
)
def test_a_handoff_to_an_unknown_name_is_refused_and_kept_in_the_form(crowd, agent, operator, typed, advice):
    case = agent.escalate()
    response = send(operator, case, "resubmit", handoff=typed)
    form = form_on(html(response), "resubmit")
    assert response.status_code == 422
    assert (
        words(form.css_first(".errorlist")) == f"“{typed}” isn’t one of the agents that you can choose here. {advice}"
    )
    assert form.css_first("[name=handoff]").attributes["value"] == typed


def test_a_handoff_with_a_nul_is_an_unknown_name(crowd, agent, operator):
    assert send(operator, agent.escalate(), "resubmit", handoff="a\x00b").status_code == 422


def test_an_earlier_handoff_to_an_unlisted_agent_is_copied(crowd, agent, operator):
    earlier = agent.escalate()
    operator.decide(earlier, handoff={"agent": "worker-0199"})
    assert open_form(operator, agent.escalate(), "resubmit", **{"from": earlier["id"]})["handoff"] == "worker-0199"


def test_the_lists_filter_by_a_typed_agent_and_explain_an_unknown_one(crowd, agent, make_agent, operator):
    escalate_alone(agent, "Other")
    escalate_alone(make_agent("zebra-bot"), "Wanted")
    assert titles(operator, agent="Zebra-Bot") == ["Wanted"]
    assert not operator.page("/", agent="Zebra-Bot").css("#list-head .banner")
    assert len(operator.page("/tasks/", agent="zebra-bot").css("#tasks tbody tr")) == 1
    assert "Similar names: zebra-bot." in words(operator.page("/", agent="zebra").css_first("#list-head .banner"))
    assert "isn’t one of the agents" in words(operator.page("/", agent="worker-secret").css_first("#list-head"))
    refused = operator.pages.get("/tasks/", {"agent": "zebra"})
    assert refused.status_code == 422
    assert "Similar names: zebra-bot." in refused.text


def test_a_colleague_who_is_not_listed_can_be_assigned_by_name(crowd, agent, operator):
    case = agent.escalate()
    page = operator.page(case_path(case))
    assert page.css("input[name=to]")
    assert not page.css("[value=person-0199]")
    act(operator, case, "assign", to="Person-0199 ")
    assert "Assigned to person-0199" in status(operator, case)
    assert act(operator, case, "assign", htmx=True, to="nobody\0").status_code == 422


def test_the_list_by_label_pages_through_every_case_in_order(agent, operator):
    for number in range(35):
        agent.escalate(labels={"env": "prod"}, severity="high" if number % 2 else "low")
    agent.escalate(labels={"env": "test"})
    first = operator.page("/", label="env=prod")
    second = operator.page(first.css_first("[rel=next]").attributes["href"])
    expected = Escalation.objects.order_by("-severity", "pk").filter(labels__env="prod")
    listed = [row.attributes["data-case"] for page in (first, second) for row in page.css(".case-row")]
    assert listed == [case.public_id for case in expected]


def test_pages_hold_only_the_attempts_that_they_show(agent, operator):
    size = 200_000
    for number in range(40):
        case = agent.escalate(task_id="big", attempts=[{"result": {"log": f"{number}" + "row\n" * (size // 4)}}])
    for path in (case_path(case), f"/tasks/{Task.objects.get().pk}/"):
        operator.page(path)  # Loads the templates.
        tracemalloc.start()
        try:
            operator.pages.get(path)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert peak < 25 * size
