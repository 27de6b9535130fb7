import pytest

from escalations.events.sentences import event_sentence
from escalations.models import Actor, Queue, Task
from escalations.models.batches import Batch
from escalations.retention.actions import erase_task
from tests.outages.helpers import HOST, Fleet
from tests.slack.deciding.helpers import ALICE, BOB, decide, events, told
from tests.support.callers import at_once
from tests.support.incidents import fail_again, storm, succeed

TRY = "Try on 3 first"


@pytest.fixture
def failures(channel, alice, agent, worker):
    failures = storm(agent, 5)
    worker.runs()
    return failures


def canaries(failures):
    ids = set(Batch.objects.get().members.canaries().values_list("escalation__public_id", flat=True))
    return [failure for failure in failures if failure["id"] in ids]


def test_an_incident_is_one_message_as_it_grows_and_shrinks(page, agent, alice, slack, worker):
    first, message = page(task_id="first")
    later = storm(agent, 2)
    worker.runs()
    assert "Resubmit all 3" in message.buttons
    later += storm(agent, 2, "more")
    worker.runs()
    worker.runs(minutes=2)
    assert "An incident with 5 open failures" in message.words
    assert message.buttons == ["Claim", TRY, "Decide all 5 in the desk"]
    _, link = message.find_button("Decide all 5 in the desk")
    assert alice.pages.get(link["url"].removeprefix("https://agency.example.com")).status_code == 200

    for failure in [first, *later[1:]]:
        alice.decide(failure, "abort", message="Stop")
    slack.click(message, "Claim")
    worker.runs()
    assert "4 aborted by alice, through the API" in message.words
    assert message.buttons == ["Take over", "Release the claim", "Resolve", "Amend and resubmit", "Abort"]
    assert slack.messages == [message]


def test_canaries_go_first_and_the_batch_covers_only_what_was_shown(failures, agent, slack, worker):
    [message] = slack.messages
    slack.click(message, TRY)
    late = agent.escalate(task_id="late")
    slack.submit(slack.view, {"message": "The key is renewed"})
    worker.runs()
    assert "The batch of alice is trying 3 first. Decided: 3 of 5." in message.words
    assert message.buttons == ["Claim", "Stop the batch"]
    assert event_sentence(events("batch.started")[0]).endswith("to resubmit 5, by Slack")

    for canary in canaries(failures):
        succeed(agent, canary)
    worker.runs()
    worker.runs(seconds=10)
    assert "is done. Decided: 5 of 5. Canaries that worked: 3 of 3." in message.words
    assert {agent.poll(failure)["decision"]["message"] for failure in failures} == {"The key is renewed"}
    assert agent.read(late)["state"] == "open"


def test_a_failed_canary_is_shown_and_the_rest_can_be_tried_again(failures, agent, slack, worker):
    [message] = slack.messages
    stale = message.copy()
    decide(slack, message, TRY)
    worker.runs()
    fail_again(agent, canaries(failures)[0])
    worker.runs(seconds=5)
    assert "stopped, as a canary failed again" in message.words
    slack.click(stale, TRY)
    assert "alice has already started a batch" in told(slack)
    assert not decide(slack, message, "Resubmit all 3")
    worker.runs()
    assert "No failure of this incident needs a decision" in message.words
    assert "6 resubmitted by alice, through a batch" in message.words
    assert not message.buttons


@pytest.mark.django_db(transaction=True)
def test_two_people_and_a_repeated_delivery_start_one_batch_which_can_be_stopped(failures, bob, slack, worker):
    [message] = slack.messages
    payloads = []
    for user in (ALICE, BOB):
        slack.click(message, TRY, user)
        payloads.append(slack.build_submission(slack.view))
    for _ in range(2):
        bodies = [each.body for each in at_once(*[lambda each=each: slack.deliver(each) for each in payloads])]
        [refusal] = filter(None, bodies)
        assert f"{Batch.objects.get().author} has already started a batch" in refusal["errors"]["message"]
    worker.runs()
    slack.click(message, "Stop the batch", BOB)
    slack.click(message, "Stop the batch")
    assert "already ended" in told(slack)
    worker.runs()
    assert "was stopped by bob" in message.words


def test_an_error_that_returns_after_its_incident_closed_gets_a_new_message(page, agent, alice, slack, worker):
    first, old = page(task_id="first")
    alice.decide(first)
    _, new = page(task_id="second")
    assert (old.buttons, "Resubmitted by alice" in old.words) == ([], True)
    assert (new.thread_ts, new.buttons[0]) == (None, "Claim")


def test_an_outage_that_pages_is_one_message(channel, alice, agent, queue, slack, worker, time_machine):
    Queue.objects.filter(pk=queue.pk).update(outage_page_minutes=1)
    fleet = Fleet(agent, time_machine)
    fleet.fail_many(6)
    fleet.passes(80, step=20)
    worker.runs()
    [message] = slack.messages
    assert f"Outage at {HOST}" in message.words
    assert not decide(slack, message, TRY)
    assert Batch.objects.get().size > 3


def test_an_older_failure_that_joins_as_another_closes_is_not_decided_unseen(
    channel, alice, agent, make_agent, slack, worker
):
    supervisor = make_agent("lead")
    older = make_agent("coder", supervisor=supervisor).escalate(task_id="older")
    failures = storm(agent, 4)
    worker.runs()
    [message] = slack.messages
    slack.click(message, TRY)

    alice.decide(failures[0], "abort", message="Stop")
    assert supervisor.post(f"/escalations/{older['id']}/pass").status_code == 200
    slack.submit(slack.view)

    assert "joined or left" in slack.view.errors["message"]
    assert not Batch.objects.exists()
    worker.runs()
    alice.decide(failures[1], "abort", message="Stop")
    assert not decide(slack, message, TRY)
    assert Batch.objects.get().size == 3


def test_messages_say_that_an_outage_took_a_case_and_healed(channel, agent, queue, slack, worker, time_machine):
    Queue.objects.filter(pk=queue.pk).update(outage_page_minutes=2)
    fleet = Fleet(agent, time_machine)
    fleet.fail("first", error="503 Service Unavailable: quokka")
    worker.runs()
    fleet.passes(60, step=20)
    worker.runs()
    [alone] = slack.messages
    assert "Claim" in alone.buttons
    fleet.fail_many(5)
    fleet.passes(160, step=20)
    worker.runs()
    fleet.recover()
    fleet.passes(300, step=20)
    worker.runs()
    assert len(slack.messages) == 2
    for message in slack.messages:
        assert ("by Agency, in an outage" in message.words, message.buttons) == (True, [])

    for task in Task.objects.all():
        erase_task(task, Actor.command())
    worker.runs()
    assert "quokka" not in alone.words
