import json
from datetime import timedelta

import pytest

from escalations import clock
from escalations.accounts.actions import members, users
from escalations.audit.actions import seal_events
from escalations.models import Actor, Decision, Escalation, Event, Task, User
from escalations.models.approvals import Vote
from escalations.retention.actions import erase_task
from tests.support.approvers import SECRET, file_approval, set_role, standing, vote, voters, with_args
from tests.support.callers import at_once, case_path


def test_a_vote_that_isnt_the_last_gets_202_with_the_fields_of_a_decision(agent, approval, finance, legal):
    first = vote(finance, approval, note="Checked")
    assert first.status_code == 202
    pending = first.json()
    assert (pending["state"], pending["approvals_missing"], pending["decided_at"]) == ("open", 1, None)
    assert agent.poll(approval) == {"state": "open", "decision": None}
    assert "Checked" not in json.dumps(agent.read(approval))
    assert standing(agent, approval)["proposal"] is None

    final = legal.decide(approval)
    assert final.keys() <= pending.keys()
    assert [each["name"] for each in final["approved_by"]] == ["finance", "legal"]
    assert agent.poll(approval)["decision"]["brief"]["call"]["args"] == {"amount": 900, "password": SECRET}


def test_a_repeat_counts_once(approval, finance, legal):
    for key in (None, None, "k", "k"):
        assert vote(finance, approval, key=key, **with_args(amount=5)).json()["approvals_missing"] == 1
    assert vote(finance, approval, proposal="asked", **with_args(amount=5)).status_code == 202
    assert Event.objects.filter(type="approval.vote_cast").count() == 1
    legal.decide(approval, "abort", message="No")
    assert vote(finance, approval, key="k", **with_args(amount=5)).status_code == 409


def test_only_approvers_approve_or_answer_but_any_operator_rejects(agent, approval, finance, admin):
    vote(finance, approval)
    for refused in (vote(admin, approval), vote(admin, approval, "resolve", result=1)):
        assert refused.status_code == 403
        assert "Only finance or legal may approve" in refused.json()["detail"]
    assert "approved_by" not in admin.decide(approval, "abort", message="No")
    assert agent.poll(approval)["decision"]["action"] == "abort"


def test_an_answer_needs_the_full_count_for_the_same_result(agent, approval, finance, legal):
    assert vote(finance, approval, "resolve", result={"id": 1}).status_code == 202
    assert vote(legal, approval, "resolve", result={"id": 2, "token": SECRET}).status_code == 202
    proposal = standing(finance, approval)["proposal"]
    assert SECRET not in json.dumps(proposal)
    finance.decide(approval, "resolve", proposal=proposal["id"], result=proposal["result"])
    assert agent.poll(approval)["decision"]["result"] == {"id": 2, "token": SECRET}


def test_different_messages_count_together_and_the_agent_gets_each_once(agent, finance, legal, operator, admin):
    approval = file_approval(agent, approvals_required=4)
    vote(finance, approval, message="ok")
    second = vote(legal, approval, message=f"Use password={SECRET}")
    assert (second.status_code, second.json()["approvals_missing"], second.json()["warnings"]) == (202, 2, [])
    assert second.json()["message"] == "ok\n\nUse password=[REDACTED]"
    assert "Use password" not in json.dumps(agent.read(approval))
    vote(operator, approval, message="ok", proposal="asked")
    assert vote(admin, approval).status_code == 201
    assert agent.poll(approval)["decision"]["message"] == f"ok\n\nUse password={SECRET}"
    seal_events()
    assert "no longer matches" not in admin.pages.get("/events/verify/", follow=True).text


def test_a_repeat_can_reword_its_message_and_a_void_votes_message_is_dropped(agent, finance, legal, operator, queue):
    approval = file_approval(agent, approvals_required=3)
    vote(operator, approval, message="From a leaver")
    for fields in ({"message": "First", "note": "Checked"}, {"message": "Second"}, {}):
        repeat = vote(finance, approval, **fields).json()
        assert (repeat["approvals_missing"], repeat["note"]) == (1, "Checked")
    set_role(operator, queue, "auditor")
    set_role(operator, queue, "operator")
    vote(legal, approval, proposal="asked")
    assert operator.decide(approval)["message"] == "Second"


def test_answers_with_the_same_result_count_together_whatever_their_messages(approval, finance, legal):
    vote(finance, approval, "resolve", result={"id": 1}, message="ok")
    assert legal.decide(approval, "resolve", result={"id": 1}, message="fine")["message"] == "ok\n\nfine"


def test_an_answer_that_is_only_a_message_must_match(approval, finance, legal):
    vote(finance, approval, "resolve", message="Paid by hand")
    other = vote(legal, approval, "resolve", message="Not paid").json()
    assert (other["approvals_missing"], other["message"]) == (1, "Not paid")
    assert finance.decide(approval, "resolve", proposal=other["proposal"])["message"] == "Not paid"


def test_a_replayed_vote_that_was_discarded_says_so_and_isnt_counted(approval, finance, legal):
    vote(finance, approval, key="k")
    vote(legal, approval, **with_args(amount=5))
    assert "no longer counts" in vote(finance, approval, key="k").json()["warnings"][0]
    assert voters(finance, approval) == ["legal"]


def test_two_approvers_may_use_the_same_idempotency_key(approval, finance, legal):
    assert [vote(each, approval, key="k").status_code for each in (finance, legal, legal)] == [202, 201, 201]


def test_an_edit_restarts_the_count_and_a_plain_approve_doesnt_agree_to_it(approval, finance, legal):
    vote(finance, approval, message="Discarded with its vote")
    restarted = vote(legal, approval, message="Less", **with_args(amount=5)).json()
    assert restarted["approvals_missing"] == 1
    assert "the count restarted" in restarted["warnings"][0]
    for unseen in ({}, {"message": "ok"}, {"proposal": "asked"}):
        assert vote(finance, approval, **unseen).status_code == 409
    assert voters(finance, approval) == ["legal"]
    final = finance.decide(approval, proposal=restarted["proposal"])
    assert (final["brief"], final["message"]) == (restarted["brief"], "Less")


def test_the_same_edit_sent_by_both_is_approved(agent, approval, finance, legal):
    vote(finance, approval, message="ok", **with_args(amount=5))
    legal.decide(approval, message="looks good", **with_args(amount=5))
    assert agent.poll(approval)["decision"]["brief"]["call"]["args"] == {"amount": 5, "password": SECRET}


def test_an_edit_of_a_proposal_keeps_its_secrets(agent, approval, finance, legal):
    first = vote(finance, approval, **with_args(password="another-secret-1")).json()
    second = vote(legal, approval, proposal=first["proposal"], **with_args(amount=5)).json()
    assert "another-secret-1" not in json.dumps([first, second, agent.read(approval)])
    finance.decide(approval, proposal=second["proposal"])
    assert agent.poll(approval)["decision"]["brief"]["call"]["args"] == {"amount": 5, "password": "another-secret-1"}


def test_a_vote_is_void_once_its_voter_loses_the_role_even_if_it_returns(agent, finance, legal, operator, queue):
    approval = file_approval(agent, approvals_required=2)
    vote(finance, approval, **with_args(amount=5))
    set_role(finance, queue, "auditor")
    set_role(finance, queue, "operator")
    assert vote(legal, approval).status_code == 202
    User.objects.filter(username="legal").update(is_active=False)
    assert vote(operator, approval).status_code == 202
    assert [each["name"] for each in finance.decide(approval)["approved_by"]] == ["operator", "finance"]
    assert Event.objects.filter(type="approval.vote_voided").count() == 2


def test_a_vote_doesnt_return_with_a_voter_who_was_removed_or_deactivated(agent, finance, legal, operator, queue):
    approval = file_approval(agent, approvals_required=3)
    vote(finance, approval)
    vote(legal, approval)
    members.remove_member(queue, finance.record, Actor.command())
    users.deactivate(legal.record, Actor.command())
    users.activate(legal.record, Actor.command())
    for each in (finance, legal):
        set_role(each, queue, "operator")
    assert vote(operator, approval).json()["approvals_missing"] == 2


def test_a_deadline_rejects_and_a_batch_skips_an_approval_that_has_votes(agent, finance, legal):
    approval = file_approval(agent, approvals_required=2, timeout_seconds=60)
    vote(finance, approval)
    legal.post("/batches", {"escalation_ids": [approval["id"]], "decision": {"action": "resubmit"}})
    assert agent.poll(approval)["state"] == "open"
    with clock.set_to(clock.now() + timedelta(seconds=61)):
        assert agent.poll(approval)["decision"]["action"] == "abort"


@pytest.mark.django_db(transaction=True)
def test_two_last_votes_at_once_give_one_decision(agent, finance, legal, operator):
    approval = file_approval(agent, approvals_required=2)
    vote(operator, approval)
    responses = at_once(lambda: vote(finance, approval), lambda: vote(legal, approval))
    assert sorted(each.status_code for each in responses) == [201, 409]
    assert (Decision.objects.count(), Vote.objects.count()) == (1, 2)


def test_the_record_shows_everyone_who_approved(approval, finance, legal, auditor):
    vote(finance, approval, note="Checked the order")
    legal.decide(approval)
    for path in (case_path(approval), f"{case_path(approval)}as-decided/"):
        closing = auditor.page(path).css_first("#as-decided").text()
        assert "Approved by finance and legal" in closing
        assert "Checked the order" in closing
    assert "by finance and legal" in auditor.page("/", view="decided").css_first(".case-row").text()
    assert "by finance, legal" in auditor.page("/history/", decided_by="finance").text()
    assert "decided to approve, by the API, with the votes of finance, legal" in auditor.page("/events/").text()
    assert '"finance, legal","2"' in auditor.pages.post("/history/export/", {"format": "csv"}).getvalue().decode()


def test_verification_finds_a_changed_vote_or_count(approval, finance, legal, admin):
    def verify():
        return admin.pages.get("/events/verify/", follow=True).text

    vote(finance, approval)
    legal.decide(approval)
    seal_events()
    assert "no longer matches" not in verify()
    Vote.objects.filter(voter=finance.record).update(voter=admin.record)
    assert "The list of votes of" in verify()
    Escalation.objects.update(approvals_required=1)
    assert "The list of approvers of" in verify()


def test_erasure_removes_what_votes_said_and_keeps_who_cast_them(approval, finance, legal):
    vote(finance, approval, note="For the Okapi order", **with_args(amount=5))
    legal.decide(approval, "abort", message="No")
    erase_task(Task.objects.get(), Actor.command())
    assert list(Vote.objects.values_list("voter_name", "note", "content")) == [("finance", "", None)]
