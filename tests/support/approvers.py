"""File approvals that name their approvers, and vote on them."""

import pytest

from escalations.accounts.actions import members
from escalations.models import Actor

SECRET = "hunter2-hunter2"


def file_approval(agent, tool="refund", **fields):
    call = {"name": tool, "args": {"amount": 900, "password": SECRET}}
    response = agent.post("/escalations", {"kind": "approval", "brief": {"task": "Refund", "call": call}, **fields})
    assert response.status_code == 201, response.text
    return response.json()


def vote(member, approval, action="resubmit", key=None, **fields):
    return member.post(f"/escalations/{approval['id']}/decision", {"action": action, **fields}, key=key)


def with_args(**args):
    return {"patch": {"call": {"args": args}}}


def standing(member, approval):
    return member.read(approval)["approval"]


def voters(member, approval):
    return [each["name"] for each in standing(member, approval)["votes"]]


def set_role(member, queue, role):
    members.set_role(queue, member.record, role, Actor.command())


def set_tool(admin, tool, *approvers, required=1):
    values = {"tool": tool, "approvers": [each.record.pk for each in approvers], "required": required}
    return admin.pages.post("/settings/default/approvers/", values)


@pytest.fixture
def finance(make_member):
    return make_member("finance")


@pytest.fixture
def legal(make_member):
    return make_member("legal")


@pytest.fixture
def approval(agent, finance, legal):
    """It needs both `finance` and `legal`."""
    return file_approval(agent, approvers=["finance", "legal"], approvals_required=2)
