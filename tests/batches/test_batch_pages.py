import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from escalations.models import Decision
from escalations.models.batches import Batch
from tests.support.callers import case_path, html
from tests.support.incidents import fail_again, save_rule, start, storm, succeed, text

NEW = "/batches/new/"


def open_form(operator, failures):
    return html(operator.pages.post(NEW, {"escalation": [failure["id"] for failure in failures]}, follow=True))


def send(operator, page, **fields):
    hidden = {field.attributes["name"]: field.attributes["value"] for field in page.css(".batch-form [type=hidden]")}
    return operator.pages.post(NEW, hidden | {"action": "resubmit", "send": "all"} | fields)


def test_confirming_40_while_500_more_arrive_decides_those_40(agent, operator):
    seen = storm(agent, 40)
    checkbox = operator.page("/").css_first("[name=incident]").attributes["value"]
    storm(agent, 250, "before-the-page")
    page = html(operator.pages.post(NEW, {"incident": checkbox}, follow=True))
    assert text(page, "h1") == "Decide 40 together"
    storm(agent, 250, "after-the-page")

    assert send(operator, page).status_code == 302
    assert {item["id"] for item in operator.listed(state="decided")} == {failure["id"] for failure in seen}


def test_a_selected_incident_and_selected_rows_are_combined(agent, operator):
    members, question = storm(agent, 2), agent.escalate(kind="question", question="Which?")
    checkbox = operator.page("/").css_first("[name=incident]").attributes["value"]
    ticked = {"incident": checkbox, "escalation": [question["id"], members[0]["id"]]}
    page = html(operator.pages.post(NEW, ticked, follow=True))
    assert text(page, "h1") == "Decide 3 together"
    assert not Decision.objects.exists()


def test_selecting_an_incident_excludes_members_waiting_for_a_supervisor(agent, make_agent, operator):
    make_agent("junior-bot", supervisor=make_agent("senior-bot")).escalate()
    storm(agent, 2)
    checkbox = operator.page("/").css_first("[name=incident]").attributes["value"]
    assert text(html(operator.pages.post(NEW, {"incident": checkbox}, follow=True)), "h1") == "Decide 2 together"


def test_added_constraints_go_after_each_tasks_own_and_keep_its_secrets(agent, operator):
    constraint_lists = [["Be brief"], ["Use postgres://app:s3cr3t-word@db/books"], None]
    failures = [
        agent.escalate(brief={"task": "Sync"} | ({"constraints": own} if own else {})) for own in constraint_lists
    ]
    send(operator, open_form(operator, failures), constraints="Use the mirror\r\n", retry_budget="5")
    assert [agent.poll(failure)["decision"]["brief"] for failure in failures] == [
        {"task": "Sync", "constraints": [*(own or []), "Use the mirror"], "retry_budget": 5} for own in constraint_lists
    ]


def test_the_preview_shows_the_change_to_real_briefs_and_who_is_skipped(agent, operator):
    failures = [agent.escalate(brief={"task": "Sync", "region": "eu-west"}), agent.escalate(editable=False)]
    page = html(send(operator, open_form(operator, failures), send="", patch='{"region": "us-east"}'))
    assert ("eu-west" in page.css_first("del").text(), "us-east" in page.css_first("ins").text()) == (True, True)
    assert text(page, "#skips") == "1 will be skipped. Its agent forbids amending the brief."
    assert not Decision.objects.exists()


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"patch": "{broken"}, "patch"),
        ({"patch": "[1]"}, "patch"),
        ({"patch": '{"goal_anchor": "Other"}'}, "patch"),
        ({"retry_budget": "many"}, "retry_budget"),
        ({"canary": "1000"}, "canary"),
        ({"action": "abort"}, "message"),
        ({"action": "resolve"}, "result"),
        ({"action": "retry"}, "action"),
    ],
)
def test_an_invalid_form_names_the_field_and_keeps_the_draft(agent, operator, fields, error):
    response = send(operator, open_form(operator, storm(agent, 2)), note="My draft", **fields)
    assert (response.status_code, "My draft" in response.text) == (422, True)
    assert html(response).css(f"#id_{error}_error")
    assert not Decision.objects.exists()


def test_the_fields_of_another_action_are_ignored(agent, operator):
    failures = storm(agent, 2)
    send(operator, open_form(operator, failures), action="resolve", result='{"rows": 0}', patch="{", send="canaries")
    assert [agent.poll(failure)["decision"]["result"] for failure in failures] == [{"rows": 0}] * 2


def test_a_double_click_makes_one_batch(agent, operator):
    page = open_form(operator, storm(agent, 8))
    first, second = (send(operator, page, send="canaries", canary="2") for _ in range(2))
    assert (first.url, Decision.objects.count()) == (second.url, 2)


def test_the_form_is_for_operators_and_their_own_queues(agent, auditor, outsider):
    form = {"ids": agent.escalate()["id"], "action": "resubmit", "send": "all"}
    assert auditor.pages.post(NEW, form).status_code == 403
    assert outsider.pages.post(NEW, form).url == "/"
    assert not Batch.objects.exists()


def test_a_get_never_decides(agent, operator):
    query = {"ids": agent.escalate()["id"], "action": "resubmit", "send": "all", "incident": "1-x:²"}
    assert operator.pages.get(NEW, query).status_code == 200
    assert not Batch.objects.exists()


def test_a_batchs_secrets_reach_its_agents_and_no_page(agent, operator):
    brief = {"task": "Sync", "header": {"name": "api_key", "value": "the-old-one"}}
    failures = storm(agent, 3, brief=brief)
    patch = {"header": {"value": "the-new-one"}, "password": "hunter-2"}
    batch = start(operator, failures, canary=1, patch=patch, message="Use postgres://app:s3cr3t-word@db/books")
    assert agent.poll(failures[0])["decision"]["brief"]["header"]["value"] == "the-new-one"
    fail_again(agent, failures[0])

    for path in ("/batches/", f"/batches/{batch['id']}/", f"{NEW}?batch={batch['id']}", case_path(failures[0])):
        body = operator.pages.get(path).text
        assert [secret for secret in ("the-old-one", "the-new-one", "hunter-2", "s3cr3t-word") if secret in body] == []


def test_a_stopped_batch_offers_a_prefilled_form_for_its_remaining_members(agent, operator):
    failures = storm(agent, 4)
    batch = start(operator, failures, canary=1, message="Try now.")
    fail_again(agent, failures[0])
    page = operator.page(operator.page(f"/batches/{batch['id']}/").css_first("#again").attributes["href"])
    assert (text(page, "h1"), text(page, "[name=message]")) == ("Decide 4 together", "Try now.")


def test_a_finished_batch_offers_a_rule_from_a_member_for_which_it_worked(agent, operator):
    failures = storm(agent, 3)
    batch = start(operator, failures)
    succeed(agent, failures[1])
    link = operator.page(f"/batches/{batch['id']}/").css_first("#make-rule")
    assert link.attributes["href"] == f"{case_path(failures[1])}rule/"


def test_the_page_lists_skipped_members_and_refreshes_only_on_changes(agent, operator):
    failures = [*storm(agent, 2), agent.escalate(allowed_actions=["resolve"])]
    path = f"/batches/{start(operator, failures)['id']}/"
    [row] = operator.page(path, show="skipped").css("#members tbody tr")
    assert "doesn’t allow this decision" in row.text()

    poll = operator.page(path).css_first("#batch").attributes["hx-get"]
    assert operator.pages.get(poll, headers={"HX-Request": "true"}).status_code == 204
    fail_again(agent, failures[0])
    assert "1 failed again" in operator.pages.get(poll, headers={"HX-Request": "true"}).text


def test_no_page_makes_more_queries_for_more_rows(agent, operator):
    def count_queries(size):
        failures = storm(agent, size * 2, f"of-{size}", error=f"40{size} Refused")
        batch = start(operator, failures, canary=size)
        rule = save_rule(operator, failures[0])
        storm(agent, size, f"ruled-{size}", error=f"40{size} Refused")
        incident = f"{rule.queue_id}-{rule.fingerprint}"
        paths = [
            "/batches/",
            f"/batches/{batch['id']}/",
            f"/incidents/{incident}/",
            f"{NEW}?incident={incident}:{10**9}",
        ]
        counts = []
        for path in (*paths, "/rules/", rule.get_absolute_url(), f"{case_path(failures[0])}rule/"):
            with CaptureQueriesContext(connection) as queries:
                operator.page(path)
            counts.append(len(queries))
        return counts

    assert count_queries(3) == count_queries(9)
