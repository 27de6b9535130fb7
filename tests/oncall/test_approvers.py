import pytest

from escalations.cases.actions.claims import end_snoozes
from escalations.oncall.actions.checks import check_pagings
from tests.oncall.helpers import add_policy, claim, step
from tests.support.approvers import file_approval, set_role, vote, with_args
from tests.support.callers import case_path

BOTH = {"approvers": ["finance", "legal"], "approvals_required": 2}


@pytest.fixture
def finance(make_responder):
    return make_responder("finance")


@pytest.fixture
def legal(make_responder):
    return make_responder("legal")


@pytest.fixture
def paged(clock, smtp):
    """Let time pass, and return the subject of each person's page."""

    def passes(**span):
        clock.passes(**span)
        end_snoozes()
        check_pagings()
        clock.passes()
        mails = smtp.take_all()
        subjects = {mail["To"].partition("@")[0]: mail["Subject"] for mail in mails}
        assert len(subjects) == len(mails)
        return subjects

    return passes


def test_approvers_are_paged_without_a_policy_and_again_after_an_edit(agent, finance, legal, paged):
    approval = file_approval(agent, **BOTH)
    first = paged()
    assert first.keys() == {"finance", "legal"}
    assert first["legal"].endswith("(Needs 2 approvals from finance and legal)")
    vote(finance, approval)
    assert paged() == {}
    vote(legal, approval, **with_args(amount=5))
    again = paged()
    assert again.keys() == {"finance"}
    assert again["finance"].endswith("(Needs 1 more approval from finance, for a changed proposal)")


@pytest.mark.parametrize("action", ["claim/", "snooze/"])
def test_a_claim_or_a_snooze_pauses_only_that_persons_pages(
    agent, admin, finance, legal, make_responder, paged, action
):
    add_policy(admin, step(make_responder("night-shift"), wait=10), repeats=3)
    approval = file_approval(agent, **BOTH)
    assert paged().keys() == {"finance", "legal"}
    finance.pages.post(case_path(approval) + action, {"minutes": 60})
    assert paged(minutes=10).keys() == {"legal"}
    vote(legal, approval)
    assert paged(minutes=10) == {}
    assert "Paging is paused" in admin.page(case_path(approval)).css_first("#paged").text()
    assert paged(minutes=60).keys() == {"finance"}


def test_two_approvers_snoozes_each_last_their_own_time(agent, finance, legal, paged):
    approval = file_approval(agent, **BOTH)
    paged()
    for member, minutes in ((finance, 120), (legal, 30)):
        member.post(f"/escalations/{approval['id']}/snooze", {"minutes": minutes})
        assert paged() == {}
    assert paged(minutes=31).keys() == {"legal"}
    assert paged(minutes=90).keys() == {"finance"}


def test_a_bystanders_claim_pauses_nobody(agent, admin, finance, legal, paged):
    claim(admin, file_approval(agent, **BOTH))
    assert paged().keys() == {"finance", "legal"}


def test_the_queue_is_told_for_an_approver_with_no_contact_channel(agent, finance, make_member, add_channel, paged):
    add_channel("email", "team@example.com")
    legal = make_member("legal")
    approval = file_approval(agent, **BOTH)
    assert paged().keys() == {"finance", "team"}
    assert "legal has no contact channel" in finance.page(case_path(approval)).css_first("#paged").text()
    add_channel("email", "legal@example.com", legal.record)
    assert paged().keys() == {"legal"}


def test_with_only_a_count_the_policy_moves_on_from_those_who_have_voted(agent, admin, finance, legal, paged):
    add_policy(admin, step(finance), step(legal))
    approval = file_approval(agent, approvals_required=2)
    assert paged().keys() == {"finance"}
    vote(finance, approval)
    assert paged().keys() == {"legal"}
    assert paged(minutes=10).keys() == {"legal"}


def test_admins_are_paged_while_it_cant_be_met(agent, admin, finance, legal, add_channel, paged, queue):
    add_channel("email", "admin@example.com", admin.record)
    approval = file_approval(agent, approvers=["finanse"], severity="low")
    assert "until an admin names other approvers" in paged()["admin"]
    admin.decide(approval, "abort", message="No")

    approval = file_approval(agent, **BOTH)
    assert paged().keys() == {"finance", "legal"}
    set_role(legal, queue, "auditor")
    assert paged().keys() == {"admin"}
    named = {"approvers": [finance.record.pk, admin.record.pk], "required": 2}
    admin.pages.post(f"{case_path(approval)}approvers/", named)
    assert paged().keys() == {"admin", "finance"}


def test_a_voters_open_alert_is_resolved(clock, agent, make_member, add_channel, pagerduty):
    finance = make_member("finance")
    make_member("legal")
    add_channel("pagerduty", pagerduty.key, finance.record)
    approval = file_approval(agent, **BOTH)
    clock.passes()
    assert pagerduty.take()["event_action"] == "trigger"
    vote(finance, approval)
    clock.passes()
    assert pagerduty.take()["event_action"] == "resolve"
    assert "legal has no contact channel" in finance.page(case_path(approval)).text()
