"""A page's decision is held for a few seconds, so that it can be undone."""

from datetime import timedelta

import pytest
from django.db import IntegrityError, transaction

from escalations import clock
from escalations.duties import DUTIES
from escalations.models import Decision, Escalation, Hold
from tests.support.callers import at_once, case_path, html
from tests.support.decision_forms import decided, form_on, open_form, send, values_of
from tests.support.desk import act, escalate_alone, status, titles, words
from tests.support.documents import SECRET


@pytest.fixture
def wait(time_machine):
    time_machine.move_to(clock.now(), tick=False)
    return lambda seconds: time_machine.shift(timedelta(seconds=seconds))


@pytest.fixture
def held(agent, operator, wait):
    escalation = agent.escalate(task_id="t")
    send(operator, escalation, "abort", message="Closed account")
    return escalation


def notices(member):
    return [words(notice) for notice in member.page("/desk/holds/").css(".toast")]


def history(member, escalation):
    return words(member.page(case_path(escalation)).css_first("#history"))


def test_the_agent_sees_an_open_case_until_the_hold_is_due(agent, held, wait):
    wait(4.9)
    assert agent.poll(held) == {"state": "open", "decision": None}
    wait(0.1)
    decision = agent.poll(held)["decision"]
    assert (decision["message"], decision["decided_by"]["name"]) == ("Closed account", "operator")


def test_the_worker_applies_a_hold_that_nobody_asks_about(held, wait):
    wait(5)
    DUTIES["deadlines"].run()
    assert (Decision.objects.get().via, Hold.objects.count()) == ("page", 0)


@pytest.mark.parametrize(("seconds", "states"), [(0, ["decided", "decided"]), (30, ["open", "open"])])
def test_the_queue_sets_the_time_to_undo(agent, operator, queue, wait, seconds, states):
    queue.undo_seconds = seconds
    queue.save()
    escalation = agent.escalate()
    send(operator, escalation, "resubmit")
    at_first = agent.poll(escalation)["state"]
    wait(29)
    assert [at_first, agent.poll(escalation)["state"]] == states


def test_undo_reopens_the_case_with_its_draft(agent, operator, held, wait):
    page = operator.page(act(operator, held, "decide/undo").url)
    assert values_of(form_on(page, "abort"))["message"].strip() == "Closed account"
    wait(60)
    assert agent.poll(held)["state"] == "open"
    assert "operator undid the decision" in history(operator, held)


def test_an_undo_that_is_too_late_says_so(agent, operator, held, wait):
    wait(5)
    response = act(operator, held, "decide/undo", htmx=True)
    assert (response.status_code, "Too late to undo" in response.text) == (409, True)
    assert agent.poll(held)["decision"]["action"] == "abort"


def test_only_its_author_can_undo_a_decision_or_see_its_draft(agent, operator, admin, held):
    act(admin, held, "decide/undo")
    assert Escalation.objects.get().held_until is not None
    act(operator, held, "decide/undo")
    assert "Closed account" not in admin.pages.get(f"{case_path(held)}decide/").text


def test_a_discarded_or_old_draft_does_not_come_back(agent, operator, held, wait):
    other = agent.escalate()
    send(operator, other, "abort", message="Closed account")
    for escalation in (held, other):
        act(operator, escalation, "decide/undo")
    act(operator, held, "decide/discard", action="abort")
    assert ["Closed account" in operator.pages.get(case_path(each)).text for each in (held, other)] == [False, True]
    wait(8 * 24 * 3600)
    DUTIES["drafts"].run()
    assert not Hold.objects.exists()


def test_a_secret_in_a_note_is_not_stored_with_the_hold(agent, operator):
    send(operator, agent.escalate(), "resubmit", note=f"The key was {SECRET}")
    assert SECRET not in str(Hold.objects.values().get())


def test_colleagues_see_who_is_deciding_and_the_author_moves_on(operator, admin, held):
    assert "being decided by operator" in status(admin, held)
    assert "Being decided" in words(admin.page("/").css_first(".case-row"))
    assert titles(operator) == []
    assert notices(operator) == ["Aborted: “Sync the ledger”. The agent gets it in 5 s. Undo u"]
    assert notices(admin) == []


def test_a_colleagues_page_decision_is_refused_with_its_draft_kept(agent, admin, held):
    response = send(admin, held, "resubmit", message="Mine")
    form = form_on(html(response), "resubmit")
    assert (response.status_code, values_of(form)["message"].strip()) == (409, "Mine")
    assert "operator decided this first" in words(form)
    assert decided(agent, held)["action"] == "abort"


def test_the_api_is_told_when_to_try_a_held_case_again(operator, admin, held):
    response = admin.post(f"/escalations/{held['id']}/decision", {"action": "resubmit"})
    assert (response.status_code, response["Retry-After"], response.json()["state"]) == (409, "5", "open")
    act(operator, held, "decide/undo")
    admin.decide(held)


def test_a_hold_ends_at_the_deadline_and_wins_over_it(agent, operator, wait):
    escalation = agent.escalate(timeout_seconds=2, on_timeout={"action": "abort"})
    send(operator, escalation, "resolve", result="In time")
    wait(2)
    assert agent.poll(escalation)["decision"]["result"] == "In time"


def test_a_due_hold_wins_over_a_deadline_that_passed_while_nothing_ran(agent, operator, wait):
    escalation = agent.escalate(timeout_seconds=60, on_timeout={"action": "abort"})
    send(operator, escalation, "resolve", result="In time")
    wait(3600)
    assert agent.poll(escalation)["decision"]["result"] == "In time"


def test_the_deadline_still_applies_after_an_undo(agent, operator, wait):
    escalation = agent.escalate(timeout_seconds=2, on_timeout={"action": "abort"})
    send(operator, escalation, "resubmit")
    act(operator, escalation, "decide/undo")
    wait(2)
    assert agent.poll(escalation)["decision"]["decided_by"]["type"] == "deadline"


def test_a_batch_skips_a_held_case(agent, operator, admin, held):
    other = agent.escalate()
    body = {"escalation_ids": [held["id"], other["id"]], "decision": {"action": "resubmit"}}
    assert admin.post("/batches", body).json()["skip_reasons"] == {held["id"]: "being_decided"}
    assert [decided(agent, each)["action"] for each in (held, other)] == ["abort", "resubmit"]


def test_a_supervisor_cannot_decide_or_pass_a_held_case(make_agent, operator, wait):
    supervisor = make_agent("lead")
    agent = make_agent("worker", supervisor=supervisor)
    escalation = agent.escalate()
    send(operator, escalation, "abort", message="Stop")
    assert supervisor.get("/inbox").json()["items"] == []
    for verb, body in (("decision", {"action": "resubmit"}), ("pass", None)):
        assert supervisor.post(f"/escalations/{escalation['id']}/{verb}", body).status_code == 409
    act(operator, escalation, "decide/undo")
    assert [each["id"] for each in supervisor.get("/inbox").json()["items"]] == [escalation["id"]]


CANCELLING = {
    "a withdrawal": (lambda agent, held: agent.post(f"/escalations/{held['id']}/withdraw"), "withdrew"),
    "a success": (lambda agent, held: agent.attempt("t", result={"status": "done"}), "withdrew"),
    "a newer brief": (lambda agent, held: agent.escalate(task_id="t", brief="Sync the mirror"), "changed the brief"),
    "a question": (lambda agent, held: agent.escalate(task_id="t", question="Which ledger?"), "or the question"),
}


@pytest.mark.parametrize("cause", CANCELLING)
def test_a_hold_is_cancelled_and_its_author_told_until_they_dismiss_it(agent, operator, held, cause):
    happen, reason = CANCELLING[cause]
    happen(agent, held)
    assert decided(agent, held) is None
    (notice,) = notices(operator)
    assert ("cancelled and not sent" in notice, reason in notice) == (True, True)
    assert "cancelled" in words(operator.page("/history/").css_first("#toasts"))
    assert "Closed account" in operator.pages.get(case_path(held)).text
    act(operator, held, "decide/dismiss")
    assert notices(operator) == []


def test_a_report_that_asks_the_same_leaves_the_hold_alone(agent, held):
    agent.escalate(task_id="t", brief={"task": "Sync the ledger", "retry_count": 2}, error="Still revoked")
    assert decided(agent, held)["action"] == "abort"


def test_a_withdrawal_after_the_hold_is_due_finds_the_case_decided(agent, held, wait):
    wait(5)
    assert agent.post(f"/escalations/{held['id']}/withdraw").status_code == 409


@pytest.mark.parametrize("seconds", [1, 60], ids=["held", "final"])
def test_sending_again_after_a_lost_response_says_what_was_sent(agent, operator, wait, seconds):
    escalation = agent.escalate()
    values = open_form(operator, escalation, "resubmit") | {"task": "Sync the mirror"}
    act(operator, escalation, "decide", **{"htmx": True} | values)
    wait(seconds)
    same = act(operator, escalation, "decide", **{"htmx": True} | values)
    assert (same.status_code, "already been sent" in same.text) == (200, True)
    edited = act(operator, escalation, "decide", **{"htmx": True} | values | {"task": "Sync both"})
    assert (edited.status_code, "You had already resubmitted this" in edited.text) == (409, True)
    assert "Nothing of yours was sent" not in edited.text
    assert decided(agent, escalation)["brief"] == {"task": "Sync the mirror"}


def test_the_database_allows_one_held_decision_a_case(admin, held):
    copy = Hold.objects.get()
    copy.pk = None
    copy.author = admin.record
    with pytest.raises(IntegrityError), transaction.atomic():
        copy.save()


@pytest.mark.django_db(transaction=True)
def test_of_two_operators_who_send_at_once_one_is_held_and_one_refused(agent, operator, admin):
    escalation = escalate_alone(agent, "Race")
    forms = {member: open_form(member, escalation, "resolve") for member in (operator, admin)}
    calls = [
        lambda m=m, v=v: act(m, escalation, "decide", **v | {"result": m.record.username}) for m, v in forms.items()
    ]
    statuses = [response.status_code for response in at_once(*calls)]
    assert sorted(statuses) == [302, 409]
    assert decided(agent, escalation)["result"] == ("operator", "admin")[statuses.index(302)]
