from django.db import connection
from django.test.utils import CaptureQueriesContext

from agency_site.logs import formats
from escalations.cases.actions import deadlines
from escalations.models import Actor, Task
from escalations.models.slack import SlackApp, SlackMessage
from escalations.oncall.actions.channels import remove_channel
from escalations.oncall.actions.delivery import prune
from escalations.oncall.actions.paging import plan
from escalations.retention.actions import erase_task
from escalations.slack import web_api
from escalations.slack.updates import update_messages
from tests.oncall.helpers import claim
from tests.slack.deciding.helpers import QUESTION, told
from tests.support.callers import case_path


def test_a_claim_a_hold_an_undo_and_a_decision_in_the_desk_are_shown(page, operator, slack, worker):
    escalation, message = page()
    claim(operator, escalation)
    worker.runs()
    assert "Claimed by operator" in message.words
    claimed = message.copy()

    abort = {"action": "abort", "message": "Stop, password=hunter2secret"}
    operator.pages.post(f"{case_path(escalation)}decide/", abort)
    worker.runs()
    assert ("operator is deciding this" in message.words, message.buttons) == (True, [])
    slack.click(claimed, "Resolve")
    assert "is deciding" in told(slack)
    operator.pages.post(f"{case_path(escalation)}decide/undo/")
    worker.runs()
    assert message.buttons == claimed.buttons

    operator.pages.post(f"{case_path(escalation)}decide/", abort)
    worker.passes_with_no_worker(seconds=5)
    deadlines.enforce_all()
    worker.runs()
    assert "Aborted by operator, through the page" in message.words
    assert "Message: Stop, password=[REDACTED]" in message.words
    assert not message.buttons


def test_a_withdrawal_and_a_deadline_are_shown(page, agent, worker):
    escalation, withdrawn = page()
    _, timed_out = page(
        task_id="other", timeout_seconds=60, on_timeout={"action": "abort", "message": "Late"}, **QUESTION
    )
    assert "Its deadline is 2027-01-13 03:01 UTC" in timed_out.words
    agent.post(f"/escalations/{escalation['id']}/withdraw")
    worker.passes_with_no_worker(minutes=1)
    deadlines.enforce_all()
    worker.runs()
    assert "Withdrawn by ledger-bot" in withdrawn.words
    assert "Aborted by its deadline" in timed_out.words
    assert withdrawn.buttons == timed_out.buttons == []


def test_many_changes_make_one_update_and_an_idle_duty_makes_one_query(page, operator, worker):
    escalation, message = page()
    assert message.updates == 0
    claim(operator, escalation)
    worker.passes()
    operator.decide(escalation)
    worker.runs()
    assert message.updates == 1
    with CaptureQueriesContext(connection) as queries:
        update_messages()
    assert len(queries) == 1


def test_a_change_while_slack_answers_a_post_or_an_update_is_not_lost(
    channel, agent, operator, queue, slack, worker, monkeypatch
):
    escalation = agent.escalate()
    changes = [lambda: operator.decide(escalation), lambda: claim(operator, escalation)]
    call = web_api.call

    def slow_call(*arguments, **options):
        answer = call(*arguments, **options)
        if changes:
            changes.pop()()
            plan(queue.pk)
        return answer

    monkeypatch.setattr(web_api, "call", slow_call)
    worker.runs()
    [message] = slack.messages
    assert "Resubmitted by operator" in message.words
    assert (message.updates, message.buttons) == (2, [])


def test_updates_are_paced_and_retried_and_wait_out_a_rate_limit(page, operator, slack, worker):
    pages = [page(task_id=name, **QUESTION) for name in ("first", "second")]
    for escalation, _ in pages:
        operator.decide(escalation, "abort", message="Stop")
    slack.fail("chat.update", "ratelimited", retry_after=60)
    slack.fail("chat.update", "internal_error")

    def attempts(seconds):
        worker.passes(seconds=seconds)
        for _ in range(3):
            update_messages()
        return sum(method == "chat.update" for method, _ in slack.calls)

    assert [attempts(seconds) for seconds in (2, 59, 1, 1, 1, 5)] == [1, 1, 2, 2, 3, 4]
    assert [message.buttons for _, message in pages] == [[], []]


def test_a_deleted_message_is_forgotten_and_the_next_page_is_a_new_one(page, operator, queue, slack, worker):
    escalation, _ = page()
    slack.messages.clear()
    claim(operator, escalation)
    worker.runs()
    worker.runs(minutes=queue.claim_minutes)
    [message] = slack.messages
    assert (message.thread_ts, message.buttons[0]) == (None, "Claim")


def test_an_update_waits_until_its_app_is_connected_again(page, operator, queue, slack, worker):
    escalation, message = page()
    SlackApp.objects.all().delete()
    operator.decide(escalation)
    worker.runs()
    assert message.buttons
    slack.install(queue)
    worker.runs()
    assert not message.buttons


def test_an_erased_tasks_message_loses_its_text_and_is_later_pruned(page, operator, worker):
    escalation, message = page(**QUESTION | {"question": "Is the quokka ledger right?"})
    operator.decide(escalation, "resolve", result="quokka", message="quokka")
    worker.runs()
    assert "quokka" in message.words
    erase_task(Task.objects.get(), Actor.command())
    worker.runs()
    assert "quokka" not in message.words + message.text
    worker.passes_with_no_worker(days=31)
    prune()
    assert not SlackMessage.objects.exists()


def test_the_log_says_why_an_update_failed(page, operator, slack, worker, caplog):
    escalation, _ = page()
    slack.fail("chat.update", "token_revoked")
    operator.decide(escalation)
    worker.runs()
    [record] = [each for each in caplog.records if each.name == "escalations.slack"]
    assert "The token was revoked" in formats.Text().format(record)


def test_a_lapsed_claim_and_a_decision_after_the_channel_was_removed_are_shown(
    page, channel, operator, queue, slack, worker
):
    escalation, message = page()
    claim(operator, escalation)
    worker.runs()
    worker.runs(minutes=queue.claim_minutes)
    assert message.buttons[0] == "Claim"
    remove_channel(channel, Actor.command())
    operator.decide(escalation)
    worker.runs(minutes=16)
    assert not message.buttons
