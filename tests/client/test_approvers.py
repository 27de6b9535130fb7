import os
import subprocess
import sys

import pytest

from agency_client import Agency, Decision, Refused
from agency_client.testing import FakeAgency

from . import docs
from .helpers import edit

BOTH = {"approvers": {"operator", "colleague"}, "approvals_required": 2}


def test_a_vote_that_isnt_the_last_is_not_an_approval(live, agency, operator):
    approval = agency.request_approval("refund", {"amount": 90}, **BOTH)
    first = operator.decide(approval, edit(9))
    assert (first.approved, first.args, first.approvals_missing, first.decided_at) == (False, None, 1, None)

    seen = Agency(live.url, live.tokens["colleague"]).get(approval.id)
    with pytest.raises(Refused, match="approved something other"):
        seen.decide(Decision.resubmit())
    assert seen.decide(Decision.resubmit(), proposal=seen.approval["proposal"]["id"]).approved
    decision = approval.take()
    assert (decision.args, decision.approved_by) == ({"amount": 9}, ("operator", "colleague"))


def test_the_released_client_reads_the_answer_to_a_vote(live, agency, tmp_path):
    approval = agency.request_approval("refund", **BOTH)
    vote = f"Agency().get({approval.id!r}).decide(Decision.resubmit())"
    program = f"from agency_client import Agency, Decision; vote = {vote}; print(vote.action, vote.decided_at)"
    released = {
        "PYTHONPATH": str(docs.ROOT / "tests/releases/1.0.0/client.zip"),
        "AGENCY_TOKEN": live.tokens["operator"],
    }
    printed = subprocess.check_output(
        [sys.executable, "-c", program], env=os.environ | released, cwd=tmp_path, text=True
    )
    assert printed == "resubmit None\n"


def test_one_of_the_fakes_decisions_stands_for_every_vote():
    decision = FakeAgency([Decision.resubmit()]).request_approval("refund", **BOTH).wait()
    assert (decision.approved, decision.approved_by) == (True, ("colleague", "operator"))
