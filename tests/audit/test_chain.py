import re
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError
from django.db import connection

from escalations import clock
from escalations.audit import actions as audit_actions
from escalations.audit.actions import seal_events
from escalations.duties import DUTIES
from escalations.events import signatures
from escalations.events.actions import record_event
from escalations.models import Actor, BriefRevision, Decision, Escalation, Event
from escalations.models.audit import ChainEnd, Seal
from escalations.models.retention import ERASED
from tests.support.callers import at_once, case_path
from tests.support.decision_forms import decided, send
from tests.support.triggers import without_triggers


@pytest.fixture
def log(agent, operator):
    """The ids of a sealed log's events, by type. The last is decision.fetched."""
    escalation = agent.escalate(question="Go on?")
    operator.decide(escalation, message="Try the mirror", patch={"task": "Sync the copy", "ratio": 0.1})
    agent.poll(escalation)
    DUTIES["sealing"].run()
    return dict(Event.objects.values_list("type", "pk"))


def sql(*statements):
    with without_triggers(), connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def parse_head(output):
    return re.search(r"Head: (\S+)", output)[1]


def failure(verify, *arguments):
    status, output = verify(*arguments)
    assert status == 1, output
    return output


def test_an_untouched_log_is_intact_with_or_without_its_latest_seals(log, agent, verify):
    with clock.set_to(datetime(2020, 1, 1, tzinfo=UTC)):
        agent.escalate(brief={"task": "Nul \0 and \ud800 and 請求"})
    status, output = verify()
    assert (status, output.splitlines()[0]) == (
        0,
        "The log is intact. Events: 5 sealed, and 1 signed but not sealed yet.",
    )
    seal_events()
    assert verify("--head", output)[1].startswith("The log is intact. Events: 6 sealed.\nIt passes through")


def test_an_empty_log_is_intact(verify):
    assert verify() == (0, f"The log is intact. Events: 0 sealed.\nHead: 0:{'0' * 64}\n")


def test_the_chain_is_the_same_on_either_database_and_in_every_version(db, settings):
    settings.SECRET_KEY = "a fixed key"
    at = datetime(2026, 3, 1, 9, 30, 0, 120, tzinfo=UTC)
    Event.objects.create(pk=7, type="a.b", at=at, actor_type="user", actor_id=2**40, actor_name="é\0", data={"n": 1.5})
    seal_events()
    assert Seal.objects.get().digest == "fe2bff4b5a20300176da73379555ecbb88da0bd07595c56a44c4409b6d8e7fea"


@pytest.mark.parametrize(
    "change",
    [
        "actor_name = 'x'",
        "actor_id = 99",
        "type = 'x.y'",
        "at = '2001-01-01 00:00:00'",
        "data = 'x'",
        "queue_id = NULL",
    ],
)
def test_a_changed_event_is_named(log, verify, change):
    sql(f"UPDATE escalations_event SET {change} WHERE id >= {log['escalation.decided']}")
    assert f"Event {log['escalation.decided']} was changed." in failure(verify)


@pytest.mark.parametrize("type", ["escalation.decided", "decision.fetched"])
def test_a_removed_event_is_named(log, verify, type):
    sql(f"DELETE FROM escalations_event WHERE id = {log[type]}")
    assert f"Event {log[type]} was removed." in failure(verify)


def test_removing_its_seal_too_hides_nothing(log, verify):
    pk = log["escalation.decided"]
    sql(f"DELETE FROM escalations_event WHERE id = {pk}", f"DELETE FROM escalations_seal WHERE event_id = {pk}")
    assert f"Event {pk} was removed, with its seal." in failure(verify)
    sql(f"UPDATE escalations_seal SET position = position - 1 WHERE event_id > {pk}")
    assert f"Event {log['decision.fetched']} is out of place" in failure(verify)


def test_an_inserted_event_is_named_before_and_after_sealing(log, verify):
    forged = Event.objects.create(type="member.added", actor_type="user", actor_name="admin")
    assert f"Event {forged.pk} was inserted" in failure(verify)
    seal_events()
    assert f"Event {forged.pk} was inserted" in failure(verify)


def test_a_copy_of_a_real_event_is_named(log, verify):
    copy = Event.objects.get(pk=log["decision.fetched"])
    copy.pk = None
    copy.save()
    seal_events()
    assert f"Event {copy.pk} was inserted: it is a copy of event {log['decision.fetched']}." in failure(verify)


def truncate_from(pk):
    sql(f"DELETE FROM escalations_event WHERE id >= {pk}", f"DELETE FROM escalations_seal WHERE event_id >= {pk}")


def test_truncation_is_still_detected_as_the_log_grows(log, agent, verify):
    truncate_from(pk := log["decision.fetched"])
    for _ in range(3):
        assert f"Event {pk} was removed, with its seal, from the end of the chain." in failure(verify)
        agent.escalate()
        seal_events()


@pytest.mark.parametrize("cover", ["DELETE FROM escalations_chainend", "UPDATE escalations_chainend SET position = 4"])
def test_truncation_cannot_be_hidden_without_the_key(log, agent, verify, cover):
    truncate_from(log["decision.fetched"])
    sql(cover)
    assert "end" in failure(verify)
    agent.escalate()
    seal_events()
    assert "end" in failure(verify)


def test_resealing_does_not_hide_a_removed_event(log, verify):
    sql(f"DELETE FROM escalations_event WHERE id = {log['token.created']}", "DELETE FROM escalations_seal")
    seal_events()
    assert f"The chain once ended at event {log['decision.fetched']}" in failure(verify)


def test_only_a_saved_head_reveals_that_an_older_copy_was_restored(log, agent, verify):
    older_end = ChainEnd.objects.get()
    event = record_event("user.logged_out", Actor.system(), None)
    seal_events()
    kept = parse_head(verify()[1])
    truncate_from(event.pk)
    older_end.save()
    assert verify()[0] == 0
    assert "the events at its end were removed" in failure(verify, "--head", kept)
    agent.escalate()
    seal_events()
    assert "differs from the head that you kept" in failure(verify, "--head", kept)


@pytest.mark.parametrize(
    ("model", "change", "part", "type"),
    [
        (Decision, {"message": "Go on"}, "decision’s content", "escalation.decided"),
        (Decision, {"message": ERASED}, "decision’s content", "escalation.decided"),
        (Decision, {"decided_by_name": "admin"}, "decider", "escalation.decided"),
        (Decision, {"action": "abort", "brief": None}, "decision", "escalation.decided"),
        (Decision, {"decided_at": datetime(2020, 1, 1, tzinfo=UTC)}, "time of the decision", "escalation.decided"),
        (Escalation, {"state": "open", "closed_at": None}, "decision", "escalation.decided"),
        (Escalation, {"question": "Stop?"}, "question", "escalation.opened"),
        (Escalation, {"created_at": datetime(2020, 1, 1, tzinfo=UTC)}, "time", "escalation.opened"),
        (BriefRevision, {"digest": "alike"}, "brief", "escalation.opened"),
        (BriefRevision, {"content": {"task": "Another"}}, "brief", "escalation.opened"),
        (BriefRevision, {"content": {"task": ERASED}}, "brief", "escalation.opened"),
    ],
)
def test_a_record_that_no_longer_matches_its_event_is_named(log, verify, model, change, part, type):
    with without_triggers():
        model.objects.update(**change)
    assert f"The {part} of {Escalation.objects.get()} no longer matches event {log[type]}." in failure(verify)


def test_a_changed_or_corrupted_amended_brief_is_named(log, verify):
    sql("""UPDATE escalations_briefrevision SET content = '{"task":"x"}' WHERE number = 2""")
    assert "The decision’s brief of" in failure(verify)
    sql("UPDATE escalations_briefrevision SET content = 'x' WHERE number = 2")
    assert "is no longer JSON" in failure(verify)


def test_an_escalation_moved_to_another_agent_is_named(log, make_agent, verify):
    with without_triggers():
        Escalation.objects.update(agent=make_agent("other").record)
    assert "The agent of" in failure(verify)


@pytest.mark.parametrize("data", ["x", "", "null", "[1]", '{"changes":{"a":1},"via":[]}'])
def test_the_log_and_the_case_are_readable_when_events_are_corrupted(log, auditor, verify, data):
    sql(f"UPDATE escalations_event SET data = '{data}'")
    case = case_path({"id": Escalation.objects.get().public_id})
    for path in ("/events/", f"/events/{log['escalation.decided']}/", case, case + "as-decided/"):
        assert "operator decided the escalation" in auditor.page(path).text()
    assert {type(item["data"]) for item in auditor.get("/events").json()["items"]} == {dict}
    assert f"Event {Event.objects.first().pk} was changed." in auditor.page("/events/verify/").text()


def test_a_decision_without_an_event_is_named(log, agent, verify):
    escalation = Escalation.objects.get(public_id=agent.escalate()["id"])
    Decision.objects.create(escalation=escalation, action="abort", last_attempt_seen=1)
    assert f"The decision on {escalation} has no event" in failure(verify)


def test_another_secret_key_is_distinguished_from_tampering(log, verify, settings):
    settings.SECRET_KEY = "another"
    assert "was signed with another secret key" in failure(verify)


def test_after_a_key_is_lost_the_later_events_can_still_be_checked(log, agent, verify, settings):
    settings.SECRET_KEY = "another"
    record_event("secret_key.adopted", Actor.command(), None)
    agent.escalate()
    seal_events()
    assert "--since-new-key" in failure(verify)
    status, output = verify("--since-new-key")
    assert (status, "the first 5 events" in output, "Events: 2 sealed" in output) == (0, True, True)
    sql("UPDATE escalations_event SET actor_name = 'x' WHERE type = 'escalation.opened'")
    assert f"Event {Event.objects.last().pk} was changed." in failure(verify, "--since-new-key")


def test_a_malformed_head_is_rejected(verify):
    with pytest.raises(CommandError, match="A head is a number, a colon"):
        verify("--head", "abc")


@pytest.mark.parametrize(
    ("behind", "duty"), [([1], "sealing"), (range(9_000, 0, -500), "sealing"), ([9_000], "sealing-stragglers")]
)
def test_events_that_commit_late_are_still_sealed(agent, verify, behind, duty):
    late = [10**9 - offset for offset in behind]
    for pks in ([10**9], late):
        for pk in pks:
            signatures.sign_event(Event(pk=pk, type="a.b", actor_type="system", actor_name="Agency")).save()
        DUTIES[duty].run()
    assert list(Seal.objects.order_by("position").values_list("event", flat=True))[-len(late) :] == late
    assert verify()[0] == 0


@pytest.mark.django_db(transaction=True)
def test_sealing_and_verification_can_run_concurrently_with_reports(agent, verify, monkeypatch):
    monkeypatch.setattr(audit_actions, "_BATCH", 2)

    def repeat(call):
        return lambda: [call() for _ in range(12)]

    *_, checks = at_once(repeat(agent.escalate), repeat(seal_events), repeat(seal_events), repeat(verify))
    assert {status for status, _ in checks} == {0}
    seal_events()
    assert verify()[1].startswith(f"The log is intact. Events: {Event.objects.count()} sealed.")


def test_the_page_checks_a_long_log_in_slices_and_names_the_problem(log, auditor, verify, monkeypatch):
    monkeypatch.setattr("escalations.audit.queries.verification._STEP", 2)
    monkeypatch.setattr("escalations.audit.views.events._SLICE_SECONDS", 0)

    def check(**query):
        pages = [auditor.page("/events/verify/", **query)]
        while following := pages[-1].css_first("#check a[rel=next]"):
            pages.append(auditor.page("/events/verify/" + following.attributes["href"]))
        return len(pages), pages[-1].css_first("#check").text()

    head = parse_head(verify()[1])
    slices, text = check(head=head)
    assert (slices, head in text, "passes through the head" in text) == (3, True, True)
    sql(f"UPDATE escalations_event SET actor_name = 'x' WHERE id = {log['escalation.decided']}")
    assert f"Event {log['escalation.decided']} was changed." in check(resume=f"{head}:forged:token")[1]
    assert auditor.pages.get("/events/verify/", {"head": "abc"}).status_code == 422


def test_a_changed_follow_up_is_found(agent, operator, verify):
    case = agent.escalate(task_id="t")
    agent.escalate(task_id="t", question="Delete the copy?")
    send(operator, case, "resolve", result="Yes")
    decided(agent, case)
    seal_events()
    assert verify()[0] == 0
    sql("UPDATE escalations_followup SET question = 'Delete the original?'")
    assert "follow-up" in failure(verify)
