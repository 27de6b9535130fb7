from datetime import timedelta

from escalations import clock
from escalations.models import Escalation, Membership, User
from tests.support.callers import case_path
from tests.support.decision_forms import decided, open_form

KEY = "sk-ant-api03-" + "Qx7Lm2" * 12


def as_decided(member, escalation):
    return member.page(case_path(escalation) + "as-decided/")


def facts(page):
    names, values = page.css("#as-decided > dl > dt"), page.css("#as-decided > dl > dd")
    return {name.text(): " ".join(value.text().split()) for name, value in zip(names, values, strict=True)}


def test_as_decided_shows_what_the_operator_saw_and_nothing_later(agent, operator, auditor):
    escalation = agent.escalate(task_id="one", error="The heron is down")
    values = open_form(operator, escalation, "resubmit") | {"task": "Sync the copy"}
    agent.escalate(task_id="one", error="The stork is down")
    operator.pages.post(f"{case_path(escalation)}decide/", values)
    decided(agent, escalation)
    with clock.set_to(clock.now() + timedelta(minutes=1)):
        agent.escalate(task_id="one", brief={"task": "A later brief"})
    page = as_decided(auditor, escalation)
    assert "heron" in page.css_first("#attempts").text()
    assert ("stork" in page.text(), "A later brief" in page.text()) == (False, False)
    assert "Sync the ledger" in page.css_first("#brief").text()
    assert "copy" in page.css_first("#as-decided ins").text()
    assert (facts(page)["Had seen"], facts(page)["Through"]) == ("Attempt 1 1 more had arrived unseen", "The page")


def test_as_decided_shows_the_fetch_and_the_outcome(agent, operator):
    escalation = agent.escalate(task_id="one")
    operator.decide(escalation, message="Again", note="Flaky")
    before = facts(operator.page(case_path(escalation)))
    assert (before["Fetched"], before["Outcome"]) == (
        "The agent hasn’t fetched it yet",
        "The task has reported no attempt since",
    )
    assert (before["Message"], before["Note for people"]) == ("Again", "Flaky")
    agent.poll(escalation)
    agent.attempt("one", result={"status": "done"})
    after = facts(as_decided(operator, escalation))
    assert (after["Fetched"].endswith("by ledger-bot"), after["Outcome"].split()[0]) == (True, "Worked")


def test_the_decider_is_still_named_after_a_rename_and_a_removal(agent, operator, auditor):
    escalation = agent.escalate(kind="approval", brief={"task": "Refund", "call": {"name": "refund", "args": {}}})
    operator.decide(escalation)
    User.objects.filter(username="operator").update(username="day-shift")
    Membership.objects.filter(user=operator.record).delete()
    page = as_decided(auditor, escalation)
    assert page.css_first("#as-decided h2").text() == "Approved by operator"
    assert "operator decided to approve, by the API" in page.css_first("#events").text()
    assert (
        facts(page)["Who"] == f"operator person no. {operator.record.pk}, now named day-shift, no longer in this queue"
    )


def test_a_case_closed_by_its_deadline_or_withdrawn_says_so(agent, auditor, time_machine):
    timed_out, recovered = agent.escalate(timeout_seconds=5), agent.escalate(task_id="one")
    agent.attempt("one", result={"status": "done"})
    time_machine.move_to(Escalation.objects.first().deadline_at)
    assert as_decided(auditor, timed_out).css_first("#as-decided h2").text() == "Aborted by its deadline"
    assert facts(as_decided(auditor, recovered))["Why"] == "The task succeeded after all."


def test_secrets_are_masked_and_text_stays_text(agent, operator):
    escalation = agent.escalate(brief={"task": f"Use {KEY} \0 \ud800"}, summary="<img src=x>")
    operator.decide(escalation, "resolve", message=f"<img src=x> {KEY}", result={"key": KEY, "odd": "\ud800"})
    page = as_decided(operator, escalation)
    assert ("Qx7" in page.html, page.css("main img")) == (False, [])


def test_an_open_case_redirects_to_its_page_and_an_outsider_gets_404(agent, auditor, outsider):
    path = case_path(agent.escalate())
    assert auditor.pages.get(path + "as-decided/").url == path
    assert outsider.pages.get(path + "as-decided/").status_code == 404
