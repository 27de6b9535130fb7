import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from escalations.models import Task
from tests.desk.test_transcripts import link, texts
from tests.support.callers import case_path

SECRET = "sk-" + "a1B2c3D4" * 6
TRACEBACK = """Traceback (most recent call last):
  File "/app/sync.py", line 9, in run
    ledger.fetch()
  File "/venv/lib/python3.12/site-packages/httpx/_api.py", line 1, in get
    return request()
  File "/venv/lib/python3.12/site-packages/httpx/_client.py", line 2, in send
    raise error
httpx.ReadTimeout: timed out"""


@pytest.fixture
def timeline(operator):
    return lambda: operator.page(f"/tasks/{Task.objects.latest('pk').pk}/attempts/")


def titles(page):
    return texts(page, ".attempt-title strong")


def test_attempts_come_in_order_with_class_verdict_reason_and_cost(agent, operator):
    first = agent.attempt(error="503 Service Unavailable", cost_usd=0.25)
    last = agent.attempt(error="401 Unauthorized", cost_usd=0.5)
    section = operator.page(case_path(last["escalation"])).css_first("#attempts")
    assert titles(section) == ["1. Failed", "2. Failed"]
    assert texts(section, "[title='Error class']") == ["Transient", "Permanent"]
    assert texts(section, ".attempt-verdict") == [
        f"Verdict: Retry after 1s. {first['reason']}",
        f"Verdict: Escalate. {last['reason']}",
    ]
    assert "2 attempts · $0.75" in section.text()
    assert "401 Unauthorized" in section.css_first("details[open]").text()


def test_identical_attempts_are_grouped_though_their_request_ids_differ(agent, timeline):
    for number in range(20):
        agent.attempt(error=f"503 Service Unavailable (request id req_8f3a9c2e{number:04}b7d1)", cost_usd=0.1)
    page = timeline()
    assert (titles(page), texts(page, ".attempt-count")) == (["1–20. Failed"], ["×20"])
    assert "Retry ×2, then retry with modification, then escalate ×17" in texts(page, ".attempt-verdict")[0]
    assert "$2.00" in page.css_first(".attempt-title").text()


def test_what_changed_is_shown_without_triages_bookkeeping(agent, timeline):
    brief = {"task": "Export", "constraints": ["No writes"], "context": "EU only"}
    verdict = agent.attempt(
        brief=brief, error="413 Payload Too Large", operation={"name": "export", "args": {"n": 900}}
    )
    brief = verdict["amended_brief"] | {"constraints": ["No writes", "Small pages"]}
    agent.attempt(brief=brief, error="413 Payload Too Large", operation={"name": "export", "args": {"n": 90}})
    assert texts(timeline(), ".attempt-changes .mono") == [
        'brief.constraints: added "Small pages"',
        "operation.args.n: 900 → 90",
    ]


def test_a_decision_appears_between_attempts_and_a_closed_case_ends_at_its_outcome(agent, operator):
    case = agent.attempt(error="401 Unauthorized")["escalation"]
    operator.decide(case, message="The key is renewed.")
    agent.attempt(result={"status": "done"})
    agent.attempt(error="503 Service Unavailable")
    section = operator.page(case_path(case)).css_first("#attempts")
    assert titles(section) == ["1. Failed", "2. Succeeded"]
    assert "Resubmitted by operator" in texts(section, ".attempts > li")[1]
    assert texts(section, ".more") == ["1 later attempt"]


@pytest.mark.parametrize(
    "findings",
    [
        [{"criterion": "Totals match", "passed": True}, {"criterion": "No gaps", "passed": False, "evidence": "May"}],
        [{"name": "Totals match", "status": "PASS"}, {"name": "No gaps", "status": "fail", "note": "May"}],
        {"Totals match": True, "No gaps": {"met": False, "why": "May"}},
    ],
)
def test_findings_are_matched_to_the_acceptance_criteria(agent, timeline, findings):
    brief = {"task": "Close the books", "acceptance_criteria": ["Totals match", "No gaps", "Signed"]}
    agent.attempt(brief=brief, result={"status": "failed", "findings": findings})
    assert texts(timeline(), ".findings li") == ["Met Totals match", "Not met No gapsMay", "Note SignedNo finding"]


def test_an_unsure_success_and_a_shutdown_have_their_own_labels(agent, timeline):
    agent.attempt(error={"message": "SIGTERM", "phase": "shutdown"})
    agent.attempt(result={"status": "done"}, confidence=0.2)
    assert titles(timeline()) == ["1. Shut down", "2. Done, but unsure"]


def test_salvaged_work_and_artifacts_are_listed(agent, timeline):
    agent.attempt(result={"status": "partial", "completed": ["January"], "artifacts": ["out/january.csv"]})
    assert texts(timeline(), ".attempt-facts > *") == ["Salvaged work", "January", "Artifacts", "out/january.csv"]


def test_a_traceback_collapses_library_frames_and_highlights_the_error(agent, timeline):
    agent.attempt(error={"message": "timed out", "traceback": TRACEBACK})
    page = timeline()
    assert texts(page, ".traceback summary") == ["2 library frames"]
    assert texts(page, ".traceback-frame") == ['File "/app/sync.py", line 9, in run ledger.fetch()']
    assert texts(page, ".traceback-message") == ["httpx.ReadTimeout: timed out"]


def test_secrets_in_results_briefs_and_messages_are_masked_everywhere(agent, operator):
    agent.attempt(result={"status": "failed"})
    brief = {"task": "Sync", "acceptance_criteria": ["Works", f"Uses {SECRET}"], "context": {"password": "hunter22"}}
    result = {"blockers": [f"{SECRET} was refused"], "findings": [{"criterion": "Works", "note": SECRET}]}
    operator.decide(agent.attempt(brief=brief, result=result)["escalation"], message=f"Use {SECRET}")
    for suffix in ("", "2/", "2/download/"):
        text = operator.pages.get(f"/tasks/{Task.objects.get().pk}/attempts/{suffix}").text
        assert "was refused" in text
        assert SECRET not in text
        assert "hunter22" not in text


@pytest.mark.parametrize("odd", [7, True, "<img src=x>\x00\ud800", [None, [1]], {"<img src=x>": {"id": []}}], ids=type)
def test_any_shape_of_result_is_shown_as_text(agent, timeline, odd):
    result = dict.fromkeys(("status", "blockers", "reason", "completed", "artifacts", "findings", "other"), odd)
    agent.attempt(brief={"task": "Sync", "acceptance_criteria": odd, "context": odd}, result=result)
    agent.attempt(error={"message": odd, "type": odd, "other": odd}, operation={"name": "sync", "args": odd})
    page = timeline()
    assert len(titles(page)) == 2
    assert not page.css("#attempts img")


def test_a_huge_error_is_clipped_and_can_be_seen_whole(agent, operator, timeline):
    message = "the row <1> was refused\n" * 100_000
    agent.attempt(error={"message": message, "traceback": TRACEBACK * 5000})
    page = timeline()
    assert len(page.html) < 60_000
    assert "the row <1> was refused" in operator.page(page.css_first(".attempt-error a").attributes["href"]).text()
    assert "Traceback (most recent call last)" in operator.page(link(page, "See it whole")).text()
    assert operator.pages.get(f"{link(page, 'Attempt 1 in full')}error/").text.startswith(message)


def test_older_attempts_are_a_click_away_and_each_is_shown_once(agent, operator, timeline):
    agent.escalate(attempts=[{"result": {"status": "failed", "row": number}} for number in range(19)])
    page = timeline()
    seen = titles(page)
    while "earlier attempt" in page.text():
        page = operator.page(link(page, "earlier attempt"))
        seen = titles(page) + seen
    assert seen == [f"{number}. Failed" for number in range(1, 21)]


def test_700_attempts_cost_no_more_queries_than_two(agent, operator):
    counts = []
    for task_id, tries in (("few", 1), ("many", 349)):
        for _ in range(2):
            agent.escalate(task_id=task_id, attempts=[{"result": {"row": number}} for number in range(tries)])
        path = f"/tasks/{Task.objects.get(name=task_id).pk}/attempts/"
        with CaptureQueriesContext(connection) as queries:
            assert len(operator.page(path).html) < 60_000
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("suffix", ["", "1/", "1/error/", "1/download/"])
def test_only_the_queues_members_see_attempts(agent, auditor, outsider, suffix):
    agent.attempt(error="timed out")
    path = f"/tasks/{Task.objects.get().pk}/attempts/{suffix}"
    assert (auditor.pages.get(path).status_code, outsider.pages.get(path).status_code) == (200, 404)
