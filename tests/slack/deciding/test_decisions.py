import json
import threading

import pytest
from django.db import connection

from escalations.events.sentences import event_sentence
from escalations.lib.outbound import http
from escalations.models import Decision, Membership
from escalations.slack.choices import Case
from escalations.slack.interactions import decisions
from tests.slack.deciding.helpers import ALICE, BOB, QUESTION, approval, decide, events, told
from tests.support.callers import at_once

SECRET = "sk-ant-api03-" + "x7Qp" * 10


def test_a_failure_is_amended_and_resubmitted_at_once_with_its_secrets(page, agent, slack, worker):
    brief = {"task": f"Sync with {SECRET}\n", "context": {"api_key": SECRET}, "constraints": ["Be quick"]}
    escalation, message = page(brief=brief)
    assert message.buttons == ["Claim", "Resolve", "Amend and resubmit", "Abort"]
    assert "401 Unauthorized" in message.words

    values = {"Task": "Sync with [REDACTED]", "Constraints": "Be quick\nUse the mirror", "message": "Renewed"}
    assert not decide(slack, message, "Amend and resubmit", values)
    decision = agent.poll(escalation)["decision"]
    assert (decision["action"], decision["message"]) == ("resubmit", "Renewed")
    assert decision["brief"].items() >= (brief | {"constraints": ["Be quick", "Use the mirror"]}).items()
    assert event_sentence(events("escalation.decided")[0]) == "alice decided to resubmit, by Slack"
    worker.runs()
    assert "Resubmitted by alice, through Slack" in message.words
    assert not message.buttons
    assert SECRET not in json.dumps(slack.calls)


def test_a_long_brief_is_left_to_the_desk_and_goes_back_whole(page, agent, slack):
    for length, button in [(4_000, "Amend and resubmit"), (60_000, "Resubmit")]:
        brief = {"task": "Sync " + "a" * length}
        escalation, message = page(task_id=str(length), brief=brief, error=f"{button} was denied")
        slack.click(message, button)
        assert "Task" not in slack.view.words
        slack.submit(slack.view)
        assert agent.poll(escalation)["decision"]["brief"]["task"] == brief["task"]


def test_only_the_allowed_decisions_are_offered_or_accepted(page, slack):
    _, message = page(allowed_actions=["resubmit", "abort"], editable=False)
    assert message.buttons == ["Claim", "Resubmit", "Abort"]
    payload = slack.build_click(message, "Abort")
    payload["actions"][0]["action_id"] = "resolve"
    slack.deliver(payload)
    assert "no longer offers that" in told(slack)
    assert decide(slack, message, "Abort", {"message": " "}) == {
        "message": "An abort needs a message that tells the agent why."
    }


def test_each_kind_of_simple_answer_reaches_the_agent_as_its_type(page, agent, slack, worker):
    pair = {"type": "object", "properties": {"ok": {"type": "boolean"}, "why": {"type": "string"}}, "required": ["ok"]}
    for number, (schema, values, result) in enumerate(
        [
            (None, {"Answer": "The EU one"}, "The EU one"),
            (None, {"Answer": "42"}, 42),
            (None, {"Answer": "[x] done", "Send as": "Text"}, "[x] done"),
            ({"type": "string"}, {"Result": "007"}, "007"),
            ({"enum": ["eu", 7]}, {"Result": "7"}, 7),
            ({"type": "boolean"}, {"Result": "No"}, False),
            ({"type": "number"}, {"Result": " 19.90 "}, 19.9),
            (pair, {"Ok": "Yes"}, {"ok": True}),
        ]
    ):
        worker.passes_with_no_worker(minutes=1)
        escalation, message = page(task_id=str(number), result_schema=schema, **QUESTION)
        assert not decide(slack, message, "Resolve", values)
        assert json.dumps(agent.poll(escalation)["decision"]["result"]) == json.dumps(result)


def test_an_answer_that_breaks_the_schema_keeps_its_modal_open(page, agent, slack):
    escalation, message = page(result_schema={"type": "integer", "maximum": 10}, **QUESTION)
    assert "Enter a number" in decide(slack, message, "Resolve", {"result": "1,5"})["result"]
    slack.submit(slack.view, {"result": "11"})
    assert "10" in slack.view.errors["result"]
    slack.submit(slack.view, {"result": "9"})
    assert (slack.views, agent.poll(escalation)["decision"]["result"]) == ([], 9)


def test_a_slow_schema_check_is_reported_before_slacks_deadline(page, slack, monkeypatch):
    _, message = page(result_schema={"type": "integer"}, **QUESTION)
    finish = threading.Event()
    monkeypatch.setattr(decisions, "CHECK_SECONDS", 0.01)
    monkeypatch.setattr(Case, "build_decision", lambda *_: finish.wait(10))
    errors = decide(slack, message, "Resolve", {"result": "1"})
    finish.set()
    assert "Send it again in a moment" in errors["result"]


def test_an_answer_that_a_modal_cannot_hold_links_to_the_desk(page, alice):
    nested = {"type": "object", "properties": {"lines": {"type": "array", "items": {"type": "object"}}}}
    for number, schema in enumerate([nested, {"enum": ["a" * 80, "b"]}, {"enum": list(range(101))}]):
        _, message = page(task_id=str(number), result_schema=schema, **QUESTION)
        _, button = message.find_button("Resolve in the desk")
    assert alice.pages.get(button["url"].removeprefix("https://agency.example.com")).status_code == 200


def test_a_result_with_low_confidence_is_accepted_or_given_the_go_ahead(channel, alice, agent, slack, worker):
    for task, button in [("first", "Accept"), ("second", "Go ahead")]:
        escalation = agent.attempt(task, result={"status": "done", "total": 7}, confidence=0.2)["escalation"]
        worker.runs()
        slack.click(slack.messages[-1], button)
        assert ('"total":7' if button == "Accept" else "20% confidence") in slack.view.words.replace(": 7", ":7")
        slack.submit(slack.view)
        decision = Decision.objects.get(escalation__public_id=escalation["id"])
        assert (decision.accepted_attempt, decision.passed_confidence) == (
            (1, None) if task == "first" else (None, 0.2)
        )


def test_a_later_report_makes_a_button_and_an_open_modal_stale(page, agent, slack, worker):
    escalation, message = page(task_id="sync")
    stale = message.copy()
    slack.click(message, "Amend and resubmit")
    agent.escalate(task_id="sync", brief={"task": "Delete the ledger"})

    slack.submit(slack.view, {"message": "Go on"})
    assert "Nothing was sent. A later report changed" in "".join(slack.view.errors.values())
    slack.click(stale, "Abort")
    assert "A later report changed" in told(slack)
    worker.runs()
    assert not decide(slack, message, "Amend and resubmit")
    assert agent.poll(escalation)["decision"]["brief"]["task"] == "Delete the ledger"


def test_a_decision_records_the_last_attempt_that_its_message_showed(page, agent, slack):
    _, message = page(task_id="sync")
    agent.escalate(task_id="sync")
    assert not decide(slack, message, "Abort", {"message": "Stop"})
    assert Decision.objects.get().last_attempt_seen == 1


@pytest.mark.django_db(transaction=True)
def test_repeated_deliveries_open_one_modal_and_make_one_decision(page, slack):
    _, message = page()
    slack.deliver(slack.click(message, "Abort").payload)
    [modal] = slack.views
    payload = slack.build_submission(modal, {"message": "Stop"})
    deliveries = [*at_once(*[lambda: slack.deliver(payload)] * 2), slack.deliver(payload)]
    assert [(each.status, each.body) for each in deliveries] == [(200, None)] * 3
    assert len(events("escalation.decided")) == 1


@pytest.mark.django_db(transaction=True)
def test_of_two_people_deciding_at_once_the_loser_is_told_and_keeps_their_text(page, bob, slack):
    _, message = page()
    payloads = []
    for user in (ALICE, BOB):
        slack.click(message, "Abort", user)
        payloads.append(slack.build_submission(slack.view, {"message": user}))
    bodies = [each.body for each in at_once(*[lambda each=each: slack.deliver(each) for each in payloads])]
    [refusal] = filter(None, bodies)
    assert f"Aborted by {Decision.objects.get().decided_by_name}" in refusal["errors"]["message"]
    slack.click(message, "Resolve")
    assert "already closed" in told(slack)


def test_a_claim_counts_once_and_only_its_holder_releases_it(page, bob, slack, worker):
    _, message = page()
    unclaimed = message.copy()
    first = slack.click(message, "Claim")
    slack.click(unclaimed, "Claim")
    assert "already claimed" in told(slack)
    slack.click(unclaimed, "Claim", BOB)
    assert "alice has just claimed this" in told(slack, BOB)
    worker.runs()
    assert "Claimed by alice" in message.words

    slack.click(message, "Release the claim", BOB)
    assert "Only alice" in told(slack, BOB)
    slack.click(message, "Take over", BOB)
    slack.click(message, "Release the claim", BOB)
    slack.deliver(first.payload)
    assert [event_sentence(event) for event in events("escalation.claimed") + events("escalation.released")] == [
        "alice claimed it, by Slack",
        "bob took over the claim of alice, by Slack",
        "bob released the claim, by Slack",
    ]
    worker.runs()
    assert message.buttons == unclaimed.buttons


@pytest.mark.django_db(transaction=True)
def test_two_people_claiming_at_once_make_one_claim(page, bob, slack):
    _, message = page()
    at_once(lambda: slack.click(message, "Claim"), lambda: slack.click(message, "Claim", BOB))
    [claimed] = events("escalation.claimed")
    assert "has just claimed this" in told(slack, BOB if claimed.actor_name == "alice" else ALICE)


def test_a_click_acts_with_the_current_role_and_tells_an_outsider_nothing(page, alice, outsider, slack):
    escalation, message = page(**approval())
    slack.click(message, "Approve")
    Membership.objects.filter(user=alice.record).update(role="auditor")
    slack.submit(slack.view, {"message": "Go on"})
    assert "Only an operator" in slack.view.errors["message"]
    slack.click(message, "Claim")
    refusal = told(slack)

    slack.link(outsider.record, BOB)
    slack.click(message, "Approve", BOB)
    assert told(slack, BOB) == refusal
    slack.deliver(json.loads(json.dumps(slack.build_click(message, "Claim", BOB)).replace(escalation["id"], "esc_no")))
    assert told(slack, BOB) == refusal
    assert not Decision.objects.exists()


def test_a_queues_app_cannot_act_in_another_queue(page, alice, other_queue, make_agent, slack):
    escalation, message = page()
    Membership.objects.create(user=alice.record, queue=other_queue, role="admin")
    other = make_agent("outside-bot", other_queue).escalate()
    slack.deliver(json.loads(json.dumps(slack.build_click(message, "Claim")).replace(escalation["id"], other["id"])))
    assert "Only an operator" in told(slack)
    assert not events("escalation.claimed")


def test_an_unreadable_button_and_a_modal_that_fails_to_open_are_explained(page, slack):
    _, message = page()
    payload = slack.build_click(message, "Claim")
    payload["actions"][0]["value"] = '{"case": 5}'
    slack.deliver(payload)
    assert "doesn’t know this button" in told(slack)
    slack.fail("views.open", "expired_trigger_id")
    slack.click(message, "Abort")
    assert "Click again" in told(slack)


@pytest.mark.parametrize("kind", ["failure", "question", "approval"])
def test_hostile_and_oversized_text_stays_plain_and_within_the_limits(page, slack, worker, kind):
    text = f"<!channel> <https://evil.example|click> *x* {SECRET} \x00\ud83d\u202e" + "<&😀" * 4_000
    schema = {"type": "string", "title": text[:300], "description": text[:900], "default": "<&😀"}
    report = approval({"note": text}) if kind == "approval" else {"kind": kind, "brief": {"task": text}, "error": text}
    _, message = page(**report, task_id=text[:30], summary=text, question=f"?{text}", result_schema=schema)
    surfaces = [message.copy()]
    for button in ("abort", "resolve"):
        slack.click(message, button)
        surfaces.append(slack.view)
    slack.submit(slack.view, {"result": f"{SECRET} " + "<" * 2_000, "message": "<!here>" * 400})
    worker.runs()

    assert not message.buttons
    for surface in [*surfaces, message]:
        sent = json.dumps(surface.blocks)
        assert "<!" not in sent
        assert "<https://evil" not in sent
        assert SECRET not in sent
        assert "<!channel> <https://evil.example|click>" in surface.words
    assert "<" not in message.text


def test_someone_from_another_workspace_decides_in_a_shared_channel(page, agent, slack):
    escalation, message = page()
    slack.click(message, "Abort")
    payload = slack.build_submission(slack.view, {"message": "Stop"}) | {"team": {"id": "T0PARTNER"}}
    assert slack.deliver(payload).status == 200
    assert agent.poll(escalation)["decision"]["action"] == "abort"


def test_text_that_slack_rewrote_but_nobody_edited_goes_back_as_it_was(page, agent, slack):
    brief = {"task": "Post 🎉 to <b>all</b>", "constraints": ["Be quick"]}
    escalation, message = page(brief=brief)
    slack.click(message, "Amend and resubmit")
    [task] = [block for block in slack.view.blocks if block["block_id"] == "task"]
    task["element"]["initial_value"] = "Post :tada: to &lt;b&gt;all&lt;/b&gt;"
    slack.submit(slack.view, {"Constraints": ""})
    decided = agent.poll(escalation)["decision"]["brief"]
    assert (decided["task"], decided["constraints"]) == (brief["task"], [])


def test_a_result_to_accept_says_when_it_is_cut_short(channel, alice, agent, slack, worker):
    agent.attempt("long", result={"status": "done", "text": "word " * 700}, confidence=0.2)
    worker.runs()
    slack.click(slack.messages[-1], "Accept")
    assert "The result is cut short here" in slack.view.words


@pytest.mark.django_db(transaction=True)
def test_a_click_holds_no_database_connection_while_it_waits_for_slack(page, slack, monkeypatch):
    _, message = page()
    steps = []
    post = http.post
    monkeypatch.setattr(connection, "close", lambda: steps.append("close"))
    monkeypatch.setattr(http, "post", lambda *arguments, **options: steps.append("post") or post(*arguments, **options))
    with connection.execute_wrapper(lambda execute, *arguments: steps.append("query") or execute(*arguments)):
        slack.click(message, "Abort")
    assert steps[steps.index("post") - 1] == "close"
