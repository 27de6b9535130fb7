"""“Seen before”, and starting from an earlier decision."""

import pytest

from tests.support.callers import case_path, html
from tests.support.decision_forms import decided, form_on, send, values_of
from tests.support.desk import act, words
from tests.support.documents import SECRET


def brief_for(account, **more):
    return {"task": "Refund", "context": {"account": account, "host": "a"}, **more}


def start_from(operator, case, earlier, action="resubmit"):
    return form_on(operator.page(f"{case_path(case)}decide/", **{"from": earlier["id"]}), action)


def precedents(operator, case):
    return [words(each) for each in operator.page(case_path(case)).css(".precedents > li")]


@pytest.mark.parametrize(
    ("action", "field", "values"),
    [
        ("resolve", "result", [{"ledger": "north"}, {"ledger": "south"}]),
        ("resubmit", "patch", [{"ledger": "north"}, {"ledger": "south"}]),
        ("resubmit", "handoff", [{"agent": "other", "payload": side} for side in ("north", "south")]),
    ],
)
def test_decisions_that_differ_in_anything_sent_are_listed_apart(agent, make_agent, operator, action, field, values):
    make_agent("other")
    for value in values:
        operator.decide(agent.escalate(), action, message="Same words", **{field: value})
    newer, older = precedents(operator, agent.escalate())
    assert ("south" in newer, "north" in older, "times" in newer + older) == (True, True, False)


def test_the_same_amendment_of_different_briefs_is_grouped(agent, operator):
    for account in ("4411", "9000"):
        earlier = agent.escalate(brief=brief_for(account, constraints=[f"Only {account}"]))
        operator.decide(earlier, patch={"constraints": [f"Only {account}", "Go slowly"]})
    (precedent,) = precedents(operator, agent.escalate())
    assert ("2 times" in precedent, "Go slowly" in precedent) == (True, True)


def test_a_value_that_differed_between_the_tasks_is_copied_only_when_picked(agent, operator):
    earlier = agent.escalate(brief=brief_for("4411"))
    operator.decide(earlier, patch={"context": {"account": "4412", "host": "b"}})
    case = agent.escalate(brief=brief_for("9000"))
    form = start_from(operator, case, earlier)
    assert "4412" not in values_of(form)["rest"]
    assert [each.text() for each in form.css(".decision-preview .diff-path")] == ["context.host"]
    assert "That task had “4411” here, and this one has “9000”" in words(form.css_first(".withheld"))
    picked = form_on(operator.page(form.css_first(".withheld a").attributes["href"]), "resubmit")
    assert "4412" in picked.css_first(".decision-preview").text()
    act(operator, case, "decide", **values_of(picked))
    assert decided(agent, case)["brief"]["context"] == {"account": "4412", "host": "b"}


@pytest.mark.parametrize(
    ("action", "decision"),
    [
        ("resubmit", {"patch": {"refund_to": "ACC-4411"}}),
        ("resubmit", {"patch": {"constraints": ["Pay ACC-4411 only"]}}),
        ("resubmit", {"patch": {"context": {"_salvaged": {"completed": ["step 4411"]}}}}),
        ("resolve", {"result": {"refunded": "ACC-4411"}}),
        ("abort", {"message": "ACC-4411 is closed."}),
    ],
)
def test_what_belongs_to_the_earlier_task_is_listed_instead_of_copied(agent, operator, action, decision):
    earlier = agent.escalate(brief=brief_for("ACC-4411"))
    operator.decide(earlier, action, **decision)
    form = start_from(operator, agent.escalate(brief=brief_for("ACC-9000")), earlier, action)
    values = str([value for name, value in values_of(form).items() if name != "csrfmiddlewaretoken"])
    assert "ACC-4411" not in values
    assert "step 4411" not in values
    assert "4411" in form.css_first(".withheld").text()


@pytest.mark.parametrize(
    ("theirs", "patch"),
    [
        ({"task": "Refund account\n4411 today"}, {"to": "4411"}),
        ({"task": "Refund acct-4411"}, {"to": 4411}),
        ({"task": "Refund", "customer": 42}, {"to": 42}),
        ({"task": "Refund", "payees": ["ann smith"]}, {"to": "Pay ann smith"}),
        ({"task": "Refund acme today"}, {"to": "acme"}),
        ({"task": "Refund Globex"}, {"constraints": ["Ask Globex first"]}),
        ({"task": "Refund account 4411"}, {"file": "4411.csv"}),
        ({"task": "Refund account 4411"}, {"limits": {"4411": 5}}),
    ],
)
def test_the_earlier_task_is_recognised_however_its_brief_named_it(agent, operator, theirs, patch):
    earlier = agent.escalate(brief=theirs)
    operator.decide(earlier, patch=patch | {"speed": "slow"})
    form = start_from(operator, agent.escalate(brief={"task": "Refund account 9000"}), earlier)
    assert [each.text() for each in form.css(".decision-preview .diff-path")] == ["speed"]
    assert len(form.css(".withheld a")) == 1


def test_an_added_constraint_joins_this_tasks_own(agent, operator):
    earlier = agent.escalate(brief=brief_for("4411", constraints=["Only 4411"]))
    operator.decide(earlier, patch={"constraints": ["Only 4411", "Go slowly"]})
    case = agent.escalate(brief=brief_for("9000", constraints=["Only 9000"]))
    act(operator, case, "decide", **values_of(start_from(operator, case, earlier)))
    assert decided(agent, case)["brief"]["constraints"] == ["Only 9000", "Go slowly"]


def test_a_changed_secret_is_named_but_neither_shown_nor_copied(agent, operator):
    earlier = agent.escalate(brief={"task": "Refund", "api_key": SECRET})
    operator.decide(earlier, patch={"api_key": f"{SECRET}new"})
    form = start_from(operator, agent.escalate(brief={"task": "Refund", "api_key": SECRET}), earlier)
    assert ("api_key" in form.css_first(".withheld").text(), form.css(".withheld a")) == (True, [])
    assert SECRET not in form.html


def test_a_handoff_is_copied_and_in_view(agent, make_agent, operator):
    make_agent("other")
    earlier = agent.escalate()
    operator.decide(earlier, handoff={"agent": "other", "payload": {"mode": "slow"}})
    case = agent.escalate()
    form = start_from(operator, case, earlier)
    assert "other" in form.css_first(".decision-preview").text()
    act(operator, case, "decide", **values_of(form))
    assert decided(agent, case)["handoff"] == {"agent": "other", "payload": {"mode": "slow"}}


def test_a_handoff_to_this_cases_own_agent_is_listed_instead_of_copied(agent, make_agent, operator):
    other = make_agent("other")
    earlier = agent.escalate()
    operator.decide(earlier, handoff={"agent": "other", "payload": "slow"})
    form = start_from(operator, other.escalate(), earlier)
    assert "can’t be handed off to that agent" in form.css_first(".withheld").text()
    assert (values_of(form)["payload"].strip(), "hand off" in form.css_first(".decision-preview").text()) == ("", False)


@pytest.mark.parametrize("mistake", [{"retry_budget": "many"}, {"task": " "}, {"payload": "for nobody"}])
def test_an_invalid_form_still_shows_its_other_changes(agent, make_agent, operator, mistake):
    make_agent("other")
    response = send(operator, agent.escalate(), "resubmit", rest='{"account": "4411"}', **mistake)
    assert (response.status_code, "4411" in html(response).css_first(".decision-preview").text()) == (422, True)
