import pytest

from escalations.accounts.actions.users import rename_user
from escalations.models import Event
from tests.support.approvers import file_approval, set_role, set_tool, standing, vote
from tests.support.callers import case_path, html

pytestmark = pytest.mark.usefixtures("finance", "legal")


def test_an_approval_with_no_restriction_is_decided_by_any_one_operator(agent, operator):
    filed = file_approval(agent, approvals_required=1)
    assert (filed["approval"], filed["warnings"]) == (None, [])
    assert "approved_by" not in operator.decide(filed)


def test_names_and_counts_are_read_as_people_send_them(agent):
    for fields in [
        {"approvers": ["Legal", " @finance", "FINANCE"], "approvals_required": "2"},
        {"approvers": "finance, @legal", "approvals_required": 2.0},
        {"Approvers": ["finance", "legal", ""], "approvalsRequired": 2},
    ]:
        filed = file_approval(agent, **fields)
        assert (filed["warnings"], filed["extra"]) == ([], {})
        assert filed["approval"]["approvers"] == ["finance", "legal"]
        assert filed["approval"]["approvals_required"] == 2


def test_a_restriction_that_cant_be_read_lets_nobody_approve(agent, finance):
    unusable = [
        ("approvers", value) for value in ([], "", {"team": "x"}, [None], True, ["nobody"], "nobody", ["\0\ud800"])
    ]
    unusable += [("approvals_required", value) for value in ("two", 2.5, -1, 10**30, [2])]
    for name, value in unusable:
        filed = file_approval(agent, **{name: value})
        assert filed["extra"] == {name: value}
        assert f"`{name}`" in filed["warnings"][0]
        assert "can't be met" in filed["warnings"][1]
        assert vote(finance, filed).status_code == 403


def test_one_unknown_name_leaves_the_others_able_to_approve(agent, finance, outsider, auditor):
    filed = file_approval(agent, approvers=["finance", "finanse", "outsider", "auditor"])
    assert filed["warnings"] == [
        "`approvers` has names that aren't operators of this queue: finanse, outsider, auditor. It is kept in `extra`."
    ]
    assert vote(auditor, filed).status_code == 403
    assert vote(finance, filed).status_code == 201


def test_the_fields_of_a_failure_get_a_warning_and_restrict_nothing(agent, operator):
    filed = agent.escalate(approvers=["finance"], approvals_required=2)
    assert filed["extra"] == {"approvers": ["finance"], "approvals_required": 2}
    assert len(filed["warnings"]) == 2
    operator.decide(filed)


def test_the_right_stays_with_the_person_and_not_the_name(agent, finance, operator):
    filed = file_approval(agent, approvers=["finance"])
    rename_user(finance.record, "treasury")
    rename_user(operator.record, "finance")
    assert vote(operator, filed).status_code == 403
    assert vote(finance, filed).status_code == 201


def test_a_repeat_is_the_same_approval_and_cant_change_its_approvers(agent):
    body = {"kind": "approval", "brief": {"task": "Pay", "call": {"name": "pay"}}, "approvers": ["finance", "typo"]}
    first, again = (agent.post("/escalations", body, key="k").json() for _ in range(2))
    assert (again["id"], again["warnings"]) == (first["id"], first["warnings"])
    assert agent.post("/escalations", body | {"approvers": ["legal"]}, key="k").status_code == 422


def test_an_approver_must_be_on_both_lists_and_the_higher_count_applies(agent, admin, finance, legal, operator):
    assert set_tool(admin, "Refund", finance, legal, admin, required=2).status_code == 302
    both = file_approval(agent, approvers=["finance", "legal", "operator"], approvals_required=1)["approval"]
    assert (both["approvers"], both["approvals_required"]) == (["finance", "legal"], 2)
    assert file_approval(agent, approvals_required=3)["approval"]["approvals_missing"] == 3
    assert file_approval(agent, "other")["approval"] is None
    disjoint = file_approval(agent, approvers=["operator"])
    assert "nobody may approve" in disjoint["warnings"][0]
    assert vote(operator, disjoint).status_code == 403


def test_a_tool_is_matched_by_pattern_and_however_its_name_is_disguised(agent, admin, finance):
    set_tool(admin, "pay_*", finance)
    for name in ("pay_out", " PAY_out", "p\u200bay_out", "ｐａｙ_x"):
        assert file_approval(agent, name)["approval"]["approvers"] == ["finance"]
    assert file_approval(agent, "repay_out")["approval"] is None


def test_tool_settings_are_logged_and_leave_open_approvals_alone(agent, admin, finance, legal):
    assert set_tool(admin, "refund", finance, required=2).status_code == 422
    assert set_tool(admin, "refund").status_code == 422
    set_tool(admin, "refund", finance)
    filed = file_approval(agent)
    set_tool(admin, "REFUND", required=2)
    assert "Any operator" in admin.page("/settings/default/approvers/").css_first("#tools tbody").text()
    admin.pages.post("/settings/default/approvers/remove/", {"tool": "refund"})
    assert standing(admin, filed)["approvers"] == ["finance"]
    assert file_approval(agent)["approval"] is None
    log = admin.page("/events/").text()
    assert "set the approvers of refund to finance, with 1 required" in log
    assert "removed the approvers of refund" in log


def test_an_admin_names_other_approvers_only_while_it_cant_be_met(agent, admin, finance, legal, operator, queue):
    filed = file_approval(agent, approvers=["finance", "legal"], approvals_required=2)
    path = f"{case_path(filed)}approvers/"
    named = {"approvers": [finance.record.pk, operator.record.pk], "required": 2}
    admin.pages.post(path, named)
    assert standing(admin, filed)["approvers"] == ["finance", "legal"]

    vote(finance, filed)
    set_role(legal, queue, "auditor")
    assert "only finance may approve it" in admin.page(case_path(filed)).css_first("#standing").text()
    assert "can’t be lowered" in html(admin.pages.post(path, named | {"required": 1})).text()
    assert admin.pages.post(path, named | {"approvers": [admin.record.pk]}).status_code == 422
    assert admin.pages.post(path, named).status_code == 302
    event = Event.objects.get(type="approval.approvers_named")
    assert (event.actor_name, event.data["approvers"]) == ("admin", ["finance", "operator"])
    assert vote(operator, filed).status_code == 201
