import pytest

from escalations.models import Decision
from tests.slack.deciding.helpers import ALICE, BOB, approval, decide, events, told
from tests.support.callers import at_once

TWO = {"approvers": ["alice", "bob"], "approvals_required": 2}


def vote(member, escalation, action="resubmit", **decision):
    response = member.post(f"/escalations/{escalation['id']}/decision", {"action": action, **decision})
    assert response.status_code == 202, response.text


def test_the_whole_call_is_shown_with_the_desks_masks_markers_and_caveats(page, agent, slack):
    args = {"path": "rm \u202etxt.db", "password": "x9$(reboot)", "token": "ab;cd", "text": "z" * 2_000}
    escalation, message = page(**approval(args))
    assert message.buttons == ["Claim", "Approve", "Answer instead", "Reject"]
    slack.click(message, "Approve")
    for words in (message.words, slack.view.words):
        for part in ("rm ⟦U+202E⟧txt.db", "[REDACTED]$(reboot)", "z" * 2_000, "2 values are masked", "1 shell command"):
            assert part in words
        assert "could hide a whole command" in words
        assert "invisible or unusual characters" in words
        assert "ab;cd" not in words
    slack.submit(slack.view)
    assert agent.poll(escalation)["decision"]["brief"]["call"]["args"] == args


def test_a_call_that_does_not_fit_whole_can_only_be_approved_in_the_desk(page, slack):
    _, message = page(**approval({"html": "<" * 800}))  # Escaping makes it too long.
    assert message.buttons == ["Claim", "Review the call in the desk", "Answer instead", "Reject"]
    payload = slack.build_click(message, "Reject")
    payload["actions"][0]["action_id"] = "resubmit"
    slack.deliver(payload)
    assert "Open it in the desk" in told(slack)


@pytest.mark.django_db(transaction=True)
def test_votes_count_once_each_and_the_message_shows_who_is_needed(bob, page, agent, make_member, slack, worker):
    slack.link(make_member("carol").record, "U0CAROL")
    escalation, message = page(**approval(**TWO))
    assert "Needs 2 approvals, from alice, bob." in message.words
    slack.click(message, "Approve", "U0CAROL")
    assert "You can still reject it" in told(slack, "U0CAROL")

    assert not decide(slack, message, "Approve", {"note": "Checked"})
    slack.click(message, "Approve")
    assert "counts once" in told(slack)
    worker.runs()
    assert "Approved by alice.\nNeeds 1 more approval, from bob." in message.words
    slack.click(message, "Withdraw my approval", BOB)
    assert "nothing to withdraw" in told(slack, BOB)
    slack.click(message, "Withdraw my approval")
    worker.runs()
    assert "Needs 2 approvals" in message.words

    payloads = []
    for user in (ALICE, BOB):
        slack.click(message, "Approve", user)
        payloads.append(slack.build_submission(slack.view))
    assert not any(each.body for each in at_once(*[lambda each=each: slack.deliver(each) for each in payloads]))
    assert agent.poll(escalation)["decision"]["action"] == "resubmit"
    assert {event.data["via"] for event in events("approval.vote_cast")} == {"slack"}
    worker.runs()
    assert "Approvers: " in message.words
    assert not message.buttons


def test_an_edit_makes_buttons_stale_and_the_new_ones_approve_the_edited_call(bob, page, agent, slack, worker):
    escalation, message = page(**approval(**TWO))
    stale = message.copy()
    slack.click(message, "Approve")
    vote(bob, escalation, patch={"call": {"args": {"amount": 4_000}}}, message="Corrected")

    slack.submit(slack.view)
    assert "Nothing was sent" in slack.view.errors["note"]
    slack.click(stale, "Approve")
    assert "being updated" in told(slack)
    assert not Decision.objects.exists()
    worker.runs()
    for part in ("as an approver edited it", '"amount": 4000', "Corrected"):
        assert part in message.words
    assert not decide(slack, message, "Approve")
    assert agent.poll(escalation)["decision"]["brief"]["call"]["args"] == {"amount": 4_000}


def test_an_answer_in_the_tools_place_needs_the_full_count(bob, page, agent, slack, worker):
    escalation, message = page(**approval(**TWO))
    assert not decide(slack, message, "Answer instead", {"result": "Refunded by hand"})
    worker.runs()
    assert not Decision.objects.exists()
    assert "Refunded by hand" in message.words
    assert not decide(slack, message, "Agree to the answer", user=BOB)
    assert agent.poll(escalation)["decision"]["result"] == "Refunded by hand"


def test_any_operator_can_reject(bob, page, agent, slack, worker):
    escalation, message = page(**approval(approvers=["bob"]))
    assert not decide(slack, message, "Reject", {"message": "Too much"})
    assert agent.poll(escalation)["decision"]["action"] == "abort"
    worker.runs()
    assert "Rejected by alice" in message.words


def test_a_run_of_spaces_in_a_call_cannot_collapse_or_be_imitated(page):
    _, message = page(**approval({"code": "if ok:\n    pay(a,\xa0b)"}))
    assert '"if ok:\\n\xa0\xa0\xa0\xa0pay(a,⟦U+00A0⟧b)"' in message.words
