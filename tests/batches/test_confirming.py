"""What the confirmation page lists and sends, for a new batch and for what is left of a stopped one."""

from datetime import timedelta

import pytest

from escalations.batches import views
from escalations.models.batches import Batch
from tests.rendering.samples import data_url, png
from tests.support.callers import case_path, html
from tests.support.incidents import fail_again, ids, start, storm, text

NEW = "/batches/new/"
DATABASE = "postgres://app:s3cr3t-word@db/books"


def send(operator, page, **changes):
    """Submit the form as a browser would. A change of None leaves a field out."""
    fields = {area.attributes["name"]: area.text().removeprefix("\n") for area in page.css(".batch-form textarea")}
    for field in page.css(".batch-form input"):
        if field.attributes["type"] not in ("radio", "checkbox") or "checked" in field.attributes:
            fields[field.attributes["name"]] = field.attributes.get("value", "on" * ("checked" in field.attributes))
    fields |= {"send": "all"} | changes
    return operator.pages.post(NEW, {name: value for name, value in fields.items() if value is not None})


def listed(page):
    return [link.attributes["href"] for link in page.css("#members a")]


@pytest.fixture
def left_of(agent, operator):
    """Stop a batch of three after its canary, and return the form for the rest and one case in it."""

    def stop(brief=None, **decision):
        failures = storm(agent, 3, brief={"task": "Sync", **(brief or {})})
        batch = start(operator, failures, canary=1, **decision)
        operator.post(f"/batches/{batch['id']}/stop")
        return operator.page(NEW, batch=batch["id"]), failures[-1]

    return stop


def test_a_long_list_shows_some_of_each_error_and_says_that_it_is_partial(agent, operator, monkeypatch):
    monkeypatch.setattr(views, "_MAX_LISTED", 3)
    failures = [*storm(agent, 4), agent.escalate(error="The disk is full")]
    page = operator.page(NEW, escalation=ids(failures))
    assert text(page, "#selection") == "3 of the 5 in this batch"
    assert listed(page) == [case_path(failures[index]) for index in (0, 1, 4)]


def test_only_the_listed_cases_are_sent(agent, operator):
    canary, other = storm(agent, 2)
    batch = start(operator, [canary, other], canary=1)
    page = operator.page(NEW, batch=batch["id"])
    again = fail_again(agent, canary)
    send(operator, page, escalation=again["id"])
    assert listed(page) == [case_path(other)]
    assert [agent.poll(failure)["state"] for failure in (other, again)] == ["decided", "open"]


def test_lowering_the_canaries_just_before_sending_all_asks_again(agent, operator):
    response = send(operator, operator.page(NEW, escalation=ids(storm(agent, 3))), canary="1")
    assert (response.status_code, Batch.objects.count()) == (422, 0)
    assert "Try on 1 first" in text(html(response), "#send")
    assert send(operator, html(response)).status_code == 302


@pytest.mark.parametrize(("typed", "shown"), [("1.10", "1.10"), ('"1.10"', '"1.10"'), ("Done", '"Done"')])
def test_the_preview_shows_the_result_that_every_task_gets(agent, operator, typed, shown):
    page = operator.page(NEW, escalation=ids(storm(agent, 2)))
    page = html(send(operator, page, action="resolve", result=typed, send=""))
    assert text(page, "#result") == shown
    assert "All 2 get the same answer" in text(page, "#same-result")


def test_what_is_left_includes_a_failed_canary_only_while_its_new_case_is_open(agent, operator):
    failures = storm(agent, 3)
    path = f"/batches/{start(operator, failures, canary=1)['id']}/"
    again = fail_again(agent, failures[0])
    link = operator.page(path).css_first("#again")
    assert link.text() == "Decide the 3 that are left"
    assert listed(operator.page(link.attributes["href"])) == [case_path(case) for case in (*failures[1:], again)]
    operator.decide(again)
    assert text(operator.page(path), "#again") == "Decide the 2 that are left"


def test_what_is_left_gets_the_whole_decision_whose_secrets_no_page_shows(agent, make_agent, operator, left_of):
    make_agent("billing-bot")
    handoff = {"agent": "billing-bot", "payload": {"password": "hunter-2"}}
    page, failure = left_of(patch={"api_key": "the-new-one"}, message=f"Use {DATABASE}", handoff=handoff)
    assert page.css_first("[name=canary]").attributes["value"] == "1"
    pages = page.html + send(operator, page, send="").text + operator.pages.get(send(operator, page).url).text
    assert [secret for secret in ("the-new-one", "hunter-2", "s3cr3t-word") if secret in pages] == []
    decision = agent.poll(failure)["decision"]
    assert decision["brief"]["api_key"] == "the-new-one"
    assert (decision["message"], decision["handoff"]) == (f"Use {DATABASE}", handoff)


def test_the_handoff_can_be_left_out(agent, make_agent, operator, left_of):
    make_agent("billing-bot")
    page, failure = left_of(handoff={"agent": "billing-bot"})
    send(operator, page, handoff=None)
    assert agent.poll(failure)["decision"]["handoff"] is None


def test_a_secret_survives_edits_beside_it(agent, operator, left_of):
    page, failure = left_of(patch={"password": "hunter-2", "region": "eu"}, message=f"Use {DATABASE}")
    patch = '{"password": "[REDACTED]", "region": "us"}'
    send(operator, page, patch=patch, retry_budget="2", message=text(page, "[name=message]") + " now")
    decision = agent.poll(failure)["decision"]
    assert decision["brief"] == {"task": "Sync", "password": "hunter-2", "region": "us", "retry_budget": 2}
    assert decision["message"] == f"Use {DATABASE} now"


def test_a_secret_in_an_added_constraint_is_sent_again(agent, operator):
    failures = storm(agent, 3)
    page = operator.page(NEW, escalation=ids(failures))
    path = send(operator, page, constraints=f"Use {DATABASE}", canary="1", send="canaries").url
    fail_again(agent, failures[0])
    page = operator.page(operator.page(path).css_first("#again").attributes["href"])
    send(operator, page, constraints=text(page, "[name=constraints]") + "\nBe brief")
    assert agent.poll(failures[2])["decision"]["brief"]["constraints"] == [f"Use {DATABASE}", "Be brief"]


def test_a_mask_for_each_tasks_own_secret_keeps_its_meaning(agent, operator, left_of):
    page, failure = left_of({"database": DATABASE}, patch={"database": "postgres://app:[REDACTED]@db/a"})
    send(operator, page, patch='{"database": "postgres://app:[REDACTED]@db/b"}')
    assert agent.poll(failure)["decision"]["brief"]["database"] == "postgres://app:s3cr3t-word@db/b"


@pytest.mark.parametrize(
    "edit", [{"patch": '{"database": "postgres://app:[REDACTED]@other/books"}'}, {"message": "It is [REDACTED]"}]
)
def test_an_edit_that_would_lose_or_reveal_a_secret_is_refused(agent, operator, left_of, edit):
    page, failure = left_of(patch={"database": DATABASE}, message=f"Use {DATABASE}")
    response = send(operator, page, **edit)
    assert "type the real value" in text(html(response), f"#id_{next(iter(edit))}_error")
    assert agent.poll(failure)["state"] == "open"


def test_a_secret_stays_masked_when_an_edit_removes_what_marked_it_as_one(agent, operator, left_of):
    page, failure = left_of({"header": {"name": "api_key", "value": "old"}}, patch={"header": {"value": "the-new-one"}})
    patch = '{"header": {"name": "colour", "value": "[REDACTED]"}}'
    preview = send(operator, page, patch=patch, send="")
    assert "the-new-one" not in preview.text + operator.pages.get(send(operator, page, patch=patch).url).text
    assert agent.poll(failure)["state"] == "open"


def test_an_earlier_batchs_secret_goes_to_no_other_task(agent, operator, left_of):
    page, _ = left_of(patch={"password": "hunter-2"})
    stranger = agent.escalate(task_id="stranger")
    send(operator, page, ids=stranger["id"])
    assert agent.poll(stranger)["state"] == "open"


def test_a_finished_batchs_page_refreshes_for_as_long_as_it_can_change(agent, operator, later):
    failures = storm(agent, 1)
    path = f"/batches/{start(operator, failures, action='abort', message='No')['id']}/"
    later(timedelta(hours=2))
    assert operator.page(path).css_first("#batch").attributes["hx-trigger"] == "every 30s"
    agent.poll(failures[0])
    assert "hx-trigger" not in operator.page(path).css_first("#batch").attributes


def test_the_preview_shows_what_follows_a_picture_in_the_result(agent, operator):
    page = operator.page(NEW, escalation=ids(storm(agent, 2)))
    result = f'{{"shot": "{data_url(png(30_000))}", "refund": 500}}'
    page = html(send(operator, page, action="resolve", result=result, send=""))
    assert text(page, "#result") == '{ "shot": "[picture]", "refund": 500 }'
