from escalations.models import Queue, User
from tests.support.approvers import SECRET, file_approval, set_role, standing, vote, voters, with_args
from tests.support.callers import case_path, html
from tests.support.decision_forms import decided, form_on, open_form, send, values_of


def post(member, approval, values, path="decide/"):
    return member.pages.post(f"{case_path(approval)}{path}", values)


def test_two_approvers_approve_from_the_page(agent, approval, finance, legal):
    opened_earlier = open_form(legal, approval, "resubmit")
    assert send(finance, approval, "resubmit", note="Checked").status_code == 302
    panel = legal.page(case_path(approval)).css_first("#standing").text()
    assert all(part in panel for part in ("1 of 2 approvals", "Waiting for legal", "Checked"))
    assert "1 of 2, needs you" in legal.page("/").css_first(".case-row").text()
    assert post(legal, approval, opened_earlier).status_code == 302
    assert [each["name"] for each in decided(agent, approval)["approved_by"]] == ["finance", "legal"]


def test_each_message_is_shown_and_reaches_the_agent(agent, approval, finance, legal):
    opened_earlier = open_form(legal, approval, "resubmit") | {"message": "Looks good"}
    send(finance, approval, "resubmit", message="<b>ok</b>")
    assert "To the agent: <b>ok</b>" in legal.page(case_path(approval)).css_first("#standing").text()
    assert not open_form(legal, approval, "resubmit")["message"]
    assert post(legal, approval, opened_earlier).status_code == 302
    assert decided(agent, approval)["message"] == "<b>ok</b>\n\nLooks good"
    assert post(legal, approval, opened_earlier).status_code == 302  # A retry after a lost response.


def test_an_answer_that_is_only_a_message_is_shown_as_the_answer(agent, approval, finance, legal):
    vote(finance, approval, "resolve", message=f"Paid with password={SECRET}")
    page = legal.page(case_path(approval))
    assert "Paid with" in page.css_first("#proposal").text()
    assert SECRET not in page.html
    send(legal, approval, "resolve")
    assert decided(agent, approval)["message"] == f"Paid with password={SECRET}"


def test_another_operator_is_offered_only_reject_and_is_refused_the_rest(approval, finance, operator):
    page = operator.page(case_path(approval))
    assert [each.attributes["data-action"] for each in page.css(".decision")] == ["abort"]
    refused = post(operator, approval, open_form(finance, approval, "resubmit"))
    assert refused.status_code == 403
    assert "Only finance or legal may approve" in refused.text


def test_the_second_approver_sees_the_edit_masked_and_approves_it_exactly(agent, approval, finance, legal):
    message = " Use password=second-secret-2\r\n"
    vote(finance, approval, message=message, **with_args(amount=55, password="first-secret-1"))
    page = legal.page(case_path(approval))
    assert "as edited" in page.css_first(".case-ask").text()
    assert "55" in page.css_first(".case-call").text()
    assert "A secret is changed too" in page.css_first("#proposal").text()
    assert not any(secret in page.html for secret in (SECRET, "first-secret-1", "second-secret-2"))
    send(legal, approval, "resubmit")
    decision = decided(agent, approval)
    assert decision["brief"]["call"]["args"] == {"amount": 55, "password": "first-secret-1"}
    assert decision["message"] == message


def test_a_stale_page_is_refused_and_then_shows_the_change(agent, approval, finance, legal):
    stale = open_form(legal, approval, "resubmit") | {"note": "Mine", "message": "Go on"}
    send(finance, approval, "resubmit", **{"arg-0": "55"})
    assert "has changed" in legal.page(f"{case_path(approval)}live/", proposal=stale["proposal"]).text()
    refused = post(legal, approval, stale)
    assert refused.status_code == 409
    assert voters(legal, approval) == ["finance"]
    assert "Go on" in html(refused).css_first(".withheld").text()
    fresh = values_of(form_on(html(refused), "resubmit"))
    assert (fresh["arg-0"], fresh["note"]) == ("55", "Mine")
    post(legal, approval, fresh)
    assert decided(agent, approval)["brief"]["call"]["args"]["amount"] == 55


def test_a_form_sent_twice_counts_once(approval, finance):
    values = open_form(finance, approval, "resubmit") | {"arg-0": "55"}
    assert [post(finance, approval, values).status_code for _ in range(2)] == [302, 302]
    assert voters(finance, approval) == ["finance"]


def test_agree_adds_a_vote_to_the_answer_that_was_shown(agent, approval, finance, legal):
    vote(finance, approval, "resolve", result="first")
    stale = values_of(legal.page(case_path(approval)).css_first(".shortcut"))
    vote(finance, approval, "resolve", result={"receipt": "r-7", "token": SECRET})
    assert post(legal, approval, stale).status_code == 409
    page = legal.page(case_path(approval))
    assert "r-7" in page.css_first("#proposal").text()
    assert SECRET not in page.html
    post(legal, approval, values_of(page.css_first(".shortcut")))
    assert decided(agent, approval)["result"] == {"receipt": "r-7", "token": SECRET}


def test_a_snooze_hides_the_approval_only_from_the_person_who_made_it(approval, finance, legal):
    path = f"/escalations/{approval['id']}/snooze"
    assert finance.post(path, {"minutes": 60}).json()["snoozed_until"]
    assert not finance.page("/").css(".case-row")
    assert "wakes in" in finance.page("/", view="snoozed").css_first(".case-row").text()
    assert "Snoozed for you" in finance.page(case_path(approval)).css_first("#case-status").text()
    assert legal.post(path, {"minutes": 0}).json()["snoozed_until"] is None
    assert "needs you" in legal.page("/").css_first(".case-row").text()
    assert finance.read(approval)["snoozed_until"]
    finance.post(path, {"minutes": 0})
    assert finance.page("/").css(".case-row")

    finance.post(path, {"minutes": 60})
    post(legal, approval, {"severity": "critical"}, "severity/")
    assert finance.read(approval)["snoozed_until"] is None


def test_undoing_the_last_vote_keeps_the_others(agent, approval, finance, legal):
    vote(finance, approval)
    send(legal, approval, "resubmit")
    post(legal, approval, {}, "decide/undo/")
    assert decided(agent, approval) is None
    assert voters(legal, approval) == ["finance"]


def test_taking_back_the_only_vote_for_an_edit_returns_to_the_call_as_asked(approval, finance):
    vote(finance, approval, **with_args(amount=5))
    post(finance, approval, {}, "decide/withdraw-vote/")
    now = standing(finance, approval)
    assert (now["votes"], now["proposal"]["brief"]["call"]["args"]["amount"]) == ([], 900)


def test_a_held_last_vote_becomes_an_ordinary_one_if_another_is_taken_back(agent, approval, finance, legal):
    vote(finance, approval, **with_args(amount=5))
    send(legal, approval, "resubmit")
    post(finance, approval, {}, "decide/withdraw-vote/")
    assert decided(agent, approval) is None
    assert voters(legal, approval) == ["legal"]
    assert standing(legal, approval)["proposal"]["brief"]["call"]["args"]["amount"] == 5


def test_a_held_last_vote_is_not_applied_if_either_voter_has_lost_the_role(agent, finance, legal, operator, queue):
    first, second = (file_approval(agent, approvals_required=2) for _ in range(2))
    vote(finance, first)
    send(operator, first, "resubmit")
    vote(operator, second)
    send(legal, second, "resubmit")
    User.objects.filter(username="finance").update(is_active=False)
    set_role(legal, queue, "auditor")
    for approval in (first, second):
        assert decided(agent, approval) is None
        assert voters(operator, approval) == ["operator"]


def test_with_undo_off_the_last_vote_decides_at_once(agent, approval, finance, legal):
    Queue.objects.update(undo_seconds=0)
    send(finance, approval, "resubmit")
    assert agent.poll(approval)["state"] == "open"
    send(legal, approval, "resubmit")
    assert agent.poll(approval)["state"] == "decided"
