"""Which attachments, links and traces an escalation has, and who can read them."""

import hashlib
import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from escalations import clock
from escalations.attachments import queries
from escalations.models import Escalation, Event, IdempotencyRecord, Task
from escalations.models.attachments import Attachment, Blob
from tests.support.attachments import PNG, TRACE_ID, as_base64, attached, download, names

APPROVAL = {"task_id": "t", "kind": "approval", "brief": {"task": "Deploy", "call": {"name": "deploy", "args": {}}}}


def retry(agent, name):
    verdict = agent.attempt("t", error=f"503 Service Unavailable at {name}", **attached(name))
    assert verdict["escalation"] is None


def escalate(agent, name):
    return agent.escalate(task_id="t", **attached(name))


def test_a_case_has_those_of_the_attempts_before_it_and_of_the_reports_that_join_it(agent):
    retry(agent, "retried")
    case = escalate(agent, "opened")
    escalate(agent, "joined")
    agent.attempt("t", error="Still broken", **attached("triaged"))
    assert names(agent, case) == ["retried", "opened", "joined", "triaged"]


@pytest.mark.parametrize("path", ["/escalations", "/attempts"])
@pytest.mark.parametrize("own", [{}, attached("own")], ids=["earlier", "own"])
def test_the_response_to_a_report_and_to_its_repeat_lists_them(agent, path, own):
    retry(agent, "retried")
    for _ in range(2):
        answer = agent.post(path, {"task_id": "t", "brief": "Sync", "error": "401 Unauthorized", **own}, key="k").json()
        case = answer.get("escalation", answer)
        assert len(case["attachments"]) == (2 if own else 1)
        assert all(case[name] == agent.read(case)[name] for name in ("attachments", "links", "trace_id"))


def test_a_resubmitted_job_keeps_its_earlier_ones_and_the_earlier_case_gains_none(agent, operator):
    first = escalate(agent, "first")
    operator.decide(first, "resubmit")
    retry(agent, "retried")
    second = escalate(agent, "second")
    assert names(agent, first) == ["first"]
    assert names(agent, second) == ["first", "retried", "second"]


@pytest.mark.parametrize("ending", ["complete", "recover", "resolve", "abort", "withdraw"])
def test_a_reused_task_id_starts_without_those_of_the_finished_job(ending, agent, operator):
    retry(agent, "old")
    case = None if ending == "complete" else escalate(agent, "old-case")
    if ending in ("complete", "recover"):
        assert agent.attempt("t", result={"status": "done"}, **attached("done"))["action"] == "complete"
    elif ending == "withdraw":
        agent.post(f"/escalations/{case['id']}/withdraw")
    else:
        operator.decide(case, ending, message="Enough", **({"result": {}} if ending == "resolve" else {}))
    retry(agent, "new")
    assert names(agent, escalate(agent, "new-case")) == ["new", "new-case"]


def test_a_team_that_an_aborted_turn_ended_starts_without_those_of_that_job(agent, operator):
    retry(agent, "old")
    agent.post("/turns", {"task_id": "t", "brief": "Sync the ledger", "number": 1, "agent": "reader"})
    turn = agent.escalate(task_id="t/turn-1")
    operator.decide(turn, "abort", message="Stop")
    agent.post(f"/escalations/{turn['id']}/take", {"holder": "a"})
    assert Task.objects.get(name="t").state == "aborted"
    retry(agent, "new")
    assert names(agent, escalate(agent, "new-case")) == ["new", "new-case"]


def test_a_late_report_adds_to_the_case_that_answers_it(agent, operator):
    case = escalate(agent, "first")
    operator.decide(case, "abort", message="Stop")
    agent.attempt("t", error="Broken too", resumed_round=1, **attached("late"))
    assert names(agent, case) == ["first", "late"]
    assert names(agent, escalate(agent, "next-job")) == ["next-job"]


def test_each_earlier_attempt_can_have_its_own(agent):
    attempts = [{"error": "Timeout", **attached("one")}, None, "Timeout", {"error": "Timeout", **attached("three")}]
    case = agent.escalate(task_id="t", attempts=attempts, **attached("last"))
    assert (names(agent, case), case["warnings"]) == (["one", "three", "last"], [])
    task = Task.objects.get()
    by_attempt = [[each.name for each in queries.for_attempt(task, number).attachments] for number in range(1, 5)]
    assert by_attempt == [["one"], [], ["three"], ["last"]]


def test_what_an_approval_shows_never_changes(agent, operator):
    failure = escalate(agent, "failure")
    first = agent.post("/escalations", APPROVAL | attached("first") | {"operation": "deploy"}).json()
    second = agent.post("/escalations", APPROVAL | attached("second")).json()
    escalate(agent, "joined")
    operator.decide(failure, "abort", message="Stop")
    retry(agent, "later")
    assert names(agent, first) == ["failure", "first"]
    assert names(agent, second) == ["failure", "second"]


@pytest.mark.parametrize("spell", [str, str.upper, lambda name: name.title().replace("_", "")])
def test_a_restarted_process_finds_its_approval_whatever_it_attaches(spell, agent):
    def file(name):
        fields = {spell(key): value for key, value in attached(name).items()}
        body = APPROVAL | fields | {"attempts": [{"error": "Timeout", **fields}]}
        return agent.post("/escalations", body, key="approval").json()

    first = file("first")
    assert file("second")["id"] == first["id"]
    assert names(agent, first) == ["first"]
    assert Blob.objects.count() == 1


@pytest.mark.parametrize("sent", [{}, {"links": ["https://ci.example/1"]}, {"traceId": TRACE_ID, "Links": "x"}])
def test_a_repeat_that_gained_a_trace_matches_a_record_of_release_1_0(sent, agent):
    first = agent.post("/escalations", APPROVAL | sent, key="approval").json()
    released = hashlib.sha256(json.dumps(APPROVAL | sent, sort_keys=True).encode()).hexdigest()
    IdempotencyRecord.objects.update(request_digest=released)
    again = agent.post("/escalations", APPROVAL | sent | {"trace_id": TRACE_ID}, key="approval")
    assert again.json()["id"] == first["id"]


def test_a_repeated_attachment_is_listed_once_and_stored_once_in_each_queue(agent, make_agent, other_queue):
    report = {"attachments": [as_base64(PNG, "page.png"), as_base64(PNG, "page.png")], "links": ["https://ci.example/"]}
    for _ in range(3):
        case = agent.escalate(task_id="t", **report)
    agent.escalate(task_id="other", attachments=[as_base64(PNG, "renamed.png")])
    assert (len(agent.read(case)["attachments"]), len(agent.read(case)["links"])) == (1, 1)
    assert Blob.objects.count() == 1
    make_agent("outside-bot", other_queue).escalate(**report)
    assert Blob.objects.count() == 2


def test_a_listing_has_the_latest_counts_the_rest_and_reads_no_bytes(agent):
    for name in "abcde":
        escalate(agent, name)
    with CaptureQueriesContext(connection) as statements:
        found = queries.for_case(Escalation.objects.get(), limit=2)
        assert [(each.name, each.blob.size) for each in found.attachments] == [("d", 12), ("e", 12)]
    assert (found.more_attachments, found.more_links, found.more_traces) == (3, 3, 3)
    assert not any('"escalations_blob"."data"' in statement["sql"] for statement in statements)


def test_a_listing_can_stop_at_what_the_decider_had_seen(agent):
    for name in ("seen", "unseen"):
        escalate(agent, name)
    agent.escalate(task_id="t", **attached("seen"))
    found = queries.for_case(Escalation.objects.get(), queries.seen_at(clock.now(), 1))
    assert [(each.name, each.attempt_number) for each in found.attachments] == [("seen", 1)]


def test_only_those_who_may_read_the_escalation_get_its_attachment(make_agent, auditor, outsider):
    supervisor = make_agent("supervisor")
    agent = make_agent("worker", supervisor=supervisor)
    other = make_agent("other")
    case = escalate(agent, "log")
    [attachment] = supervisor.read(case)["attachments"]
    callers = (agent, supervisor, auditor, other, outsider)
    assert [download(caller, attachment).status_code for caller in callers] == [200, 200, 200, 404, 404]

    stored = Attachment.objects.get()
    assert other.get(f"/escalations/{other.escalate()['id']}/attachments/{stored.pk}").status_code == 404
    assert agent.get(f"/escalations/{case['id']}/attachments/{10**30}").status_code == 404
    assert auditor.pages.get(stored.download_url).content == b"The log of log"
    assert outsider.pages.get(stored.download_url).status_code == 404

    supervisor.post(f"/escalations/{case['id']}/pass")
    assert download(supervisor, attachment).status_code == 404


def test_a_queues_template_makes_the_trace_a_link(agent, admin, make_agent, other_queue):
    case = agent.escalate(trace_id=TRACE_ID)
    assert agent.read(case)["trace_url"] is None
    admin.pages.post("/settings/default/traces/", {"url": " https://traces.example/t/%7Btrace_id%7D?view={full} "})
    assert agent.read(case)["trace_url"] == f"https://traces.example/t/{TRACE_ID}?view={{full}}"
    assert "{trace_id}" in admin.page("/settings/default/traces/").css_first("[name=url]").attributes["value"]
    outside = make_agent("outside-bot", other_queue)
    assert outside.read(outside.escalate(trace_id=TRACE_ID))["trace_url"] is None

    admin.pages.post("/settings/default/traces/", {"url": ""})
    assert agent.read(case)["trace_url"] is None
    log = admin.page("/events/").text()
    assert "linked traces to traces.example" in log
    assert "turned links to traces off" in log


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("https://traces.example/t/", "must contain {trace_id}"),
        ("javascript:alert('{trace_id}')", "starts with https://"),
        ("traces.example/{trace_id}", "starts with https://"),
        ("https://{trace_id}.example/", "after its host"),
        ("https://{trace_id}@traces.example/", "after its host"),
    ],
)
def test_an_unusable_template_is_refused_with_the_cause(url, cause, admin):
    response = admin.pages.post("/settings/default/traces/", {"url": url})
    assert (response.status_code, cause in response.text) == (422, True)
    assert not Event.objects.filter(type="queue.trace_url_changed").exists()
