"""The select that says whether a result or a payload is sent as text or as JSON."""

import pytest

from tests.support.callers import case_path, html
from tests.support.decision_forms import decided, form_on, open_form, send, values_of


def received(agent, escalation):
    """The decision's source text, in which numbers are as they were sent."""
    decided(agent, escalation)
    return agent.get(f"/escalations/{escalation['id']}/decision").text


@pytest.mark.parametrize(
    ("typed", "mode", "sent"),
    [
        ("[see ticket 12] done", "auto-text", '"[see ticket 12] done"'),
        ("1.10", "auto-text", '"1.10"'),
        ("null", "text", '"null"'),
        ("[1]", "text", '"[1]"'),
        (" one\r\ntwo ", "text", '" one\\ntwo "'),
        ("1.10", "json", "1.10"),
        ("[1e3, 1e-400, -0.0]", "auto-json", "[1e3,1e-400,-0.0]"),
        ("123456789012345678901234567890", "json", "123456789012345678901234567890"),
        ('""', "json", '""'),
    ],
)
def test_a_result_is_sent_as_the_select_says(agent, operator, typed, mode, sent):
    escalation = agent.escalate()
    send(operator, escalation, "resolve", **{"result": typed, "result-as": mode})
    assert f'"result":{sent},' in received(agent, escalation)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("done", "line 1, column 1"),
        ("1e400", "1e400 is too large"),
        ("[NaN]", "no NaN"),
        ("-0", "would be sent as 0"),
        ("9" * 5000, "4,300 digits"),
        ('{"a": 1, "a": 2}', '"a" appears more than once'),
    ],
    ids=["text", "overflow", "NaN", "negative zero", "long", "repeated key"],
)
def test_json_that_would_not_arrive_as_typed_is_refused_and_kept(agent, operator, typed, words):
    response = send(operator, agent.escalate(), "resolve", **{"result": typed, "result-as": "json"})
    form = form_on(html(response), "resolve")
    assert response.status_code == 422
    assert words in form.css_first("#resolve-result_error").text()
    assert (values_of(form)["result"], values_of(form)["result-as"]) == (typed, "json")


def test_a_refused_post_without_the_select_comes_back_showing_how_it_was_read(agent, operator):
    response = operator.pages.post(f"{case_path(agent.escalate())}decide/", {"action": "resolve", "result": "[see 12]"})
    assert "choose Text" in response.text
    assert values_of(form_on(html(response), "resolve"))["result-as"] == "json"


@pytest.mark.parametrize(
    "source", ['"12"', "12", "1.10", '"[1]"', '""', '" "', '"a\\r\\nb"', '"\\na"', "false", '{"a":[]}']
)
def test_an_earlier_result_comes_back_as_the_same_value(agent, operator, source):
    earlier, escalation = agent.escalate(), agent.escalate()
    operator.post(f"/escalations/{earlier['id']}/decision", f'{{"action": "resolve", "result": {source}}}')
    values = open_form(operator, escalation, "resolve", **{"from": earlier["id"]})
    operator.pages.post(f"{case_path(escalation)}decide/", values)
    assert f'"result":{source},' in received(agent, escalation)
