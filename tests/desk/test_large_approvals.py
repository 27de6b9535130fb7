"""A large call isn't processed more often than needed. Calls are counted, because timings vary."""

import cProfile

from escalations.lib.invisible import unmark_json
from escalations.templatetags.approvals import call_view
from tests.support.callers import case_path
from tests.support.decision_forms import decided, open_form

ROWS = [{"id": number, "name": f"user {number}"} for number in range(5_000)]


def ask(agent, args):
    brief = {"task": "Import", "call": {"name": "insert", "args": args}}
    return agent.escalate(kind="approval", error=None, brief=brief)


def count_calls(profile, function):
    return sum(entry.callcount for entry in profile.getstats() if entry.code is function.__code__)


def test_a_page_renders_its_call_once(agent, operator):
    approval = ask(agent, {"rows": ROWS})
    with cProfile.Profile() as profile:
        page = operator.page(case_path(approval))
    assert page.css_first(".caveats")
    assert count_calls(profile, call_view) == 1


def test_approving_reads_the_edits_once_and_keeps_the_rows_and_the_secret(agent, operator):
    args = {"password": "a$(b)c", "rows": ROWS}
    approval = ask(agent, args)
    values = open_form(operator, approval, "resubmit") | {"rest": '{"dry_run": true}'}
    with cProfile.Profile() as profile:
        operator.pages.post(f"{case_path(approval)}decide/", values)
    assert count_calls(profile, unmark_json) == 1
    assert decided(agent, approval)["brief"]["call"]["args"] == args | {"dry_run": True}
