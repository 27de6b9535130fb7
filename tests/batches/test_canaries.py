from datetime import timedelta

import pytest

from escalations.batches.duties import advance_batches
from escalations.models import Decision, Event
from tests.support.callers import at_once, case_path
from tests.support.incidents import after_duty, canaries_of, fail_again, get_batch, ids, start, storm, succeed, text


def test_true_means_three_canaries_and_the_rest_stay_ordinary(agent, operator):
    failures = storm(agent, 6)
    batch = start(operator, failures, canary=True)
    assert (batch["state"], batch["decided"], batch["remaining"]) == ("trying", ids(failures[:3]), ids(failures[3:]))

    operator.decide(failures[3], "abort", message="Not this one.")
    agent.post(f"/escalations/{failures[4]['id']}/withdraw")
    batch = after_duty(operator, batch)
    assert (batch["state"], batch["skipped"], batch["remaining"]) == ("trying", ids(failures[3:5]), ids(failures[5:]))
    assert "is waiting for its canaries" in text(operator.page(case_path(failures[5])))


def test_members_whose_agents_are_waiting_are_preferred_as_canaries(agent, operator, later):
    failures = storm(agent, 10)
    agent.poll(failures[4])
    later(timedelta(minutes=5))
    for waiting in (failures[7], failures[9]):
        agent.poll(waiting)
    assert start(operator, failures, canary=2)["canaries"] == ids([failures[7], failures[9]])
    assert start(operator, failures, canary=1)["canaries"] == [failures[4]["id"]]


def test_canaries_are_spread_over_errors_and_agents(agent, make_agent, operator):
    failures = [*storm(agent, 4), make_agent("billing-bot").escalate(), agent.escalate(error="403 Forbidden")]
    assert start(operator, failures, canary=3)["canaries"] == ids([failures[0], *failures[4:]])


def test_a_member_that_cannot_be_resubmitted_is_not_a_canary(agent, operator):
    ineligible, eligible = storm(agent, 30, "ineligible", allowed_actions=["resolve"]), storm(agent, 3)
    agent.post(f"/escalations/{eligible[0]['id']}/withdraw")
    batch = start(operator, ineligible + eligible, canary=1)
    assert (batch["state"], batch["canaries"], batch["remaining"]) == (
        "trying",
        [eligible[1]["id"]],
        [eligible[2]["id"]],
    )


def test_a_batch_whose_members_are_all_canaries_is_done_at_once(agent, operator):
    failures = storm(agent, 2)
    batch = start(operator, failures, canary=3)
    assert (batch["state"], batch["decided"]) == ("done", ids(failures))


def test_when_all_canaries_work_the_rest_follow_in_growing_waves(agent, operator, later):
    failures = storm(agent, 43)
    batch = start(operator, failures, canary=3)
    *others, last = canaries_of(batch, failures)
    for canary in others:
        succeed(agent, canary)
    assert after_duty(operator, batch)["state"] == "trying"

    succeed(agent, last)
    released = []
    for _ in range(3):
        released.append(len(after_duty(operator, batch)["decided"]) - 3)
        later(timedelta(hours=1))  # A long gap, such as an outage, still releases only one wave.
    assert (released, get_batch(operator, batch)["state"]) == ([10, 25, 40], "done")


def test_while_the_cause_remains_three_fail_again_and_297_stay_open(agent, operator, operator_messages):
    failures = storm(agent, 300)
    batch = start(operator, failures, canary=3)
    for canary in canaries_of(batch, failures):
        fail_again(agent, canary)

    batch = after_duty(operator, batch)
    assert (batch["state"], batch["stop_reason"], len(batch["remaining"])) == ("stopped", "canary_failed", 297)
    assert Decision.objects.count() == 3
    [message] = operator_messages()
    assert "A canary failed again" in message
    assert "297" in message
    assert "297 of the rest are still open" in text(operator.page(f"/batches/{batch['id']}/"), "#status")


def test_after_a_failed_canary_the_rest_can_still_be_released_in_waves_until_another_fails(agent, operator, later):
    failures = storm(agent, 24)
    batch = start(operator, failures, canary=3)
    fail_again(agent, failures[0])
    released = operator.post(f"/batches/{batch['id']}/release").json()
    assert (released["state"], released["stop_reason"], len(released["remaining"])) == ("releasing", None, 11)
    assert not operator.page("/rules/").css("[data-batch]")

    fail_again(agent, failures[1])
    later(timedelta(seconds=5))
    assert after_duty(operator, batch)["stop_reason"] == "canary_failed"
    assert len(operator.post(f"/batches/{batch['id']}/release").json()["remaining"]) == 1


def test_only_a_page_that_showed_the_failed_canary_releases_the_rest(agent, operator):
    failures = storm(agent, 3)
    batch = start(operator, failures, canary=1)
    path = f"/batches/{batch['id']}/"
    fail_again(agent, failures[0])
    operator.pages.post(f"{path}release/")
    assert get_batch(operator, batch)["state"] == "stopped"

    operator.pages.post(f"{path}release/", {operator.page(path).css_first("#release-anyway").attributes["name"]: ""})
    assert get_batch(operator, batch)["decided"] == ids(failures)


def test_a_failed_canary_shows_on_its_authors_pages_until_dismissed(agent, operator, admin):
    failures = storm(agent, 3)
    batch = start(operator, failures, canary=1)
    fail_again(agent, failures[0])
    assert "A canary failed again" in text(operator.page("/rules/"), "[data-batch]")
    assert not admin.page("/rules/").css("[data-batch]")
    assert "a canary failed again" in text(admin.page(case_path(failures[1])))

    operator.pages.post(f"/batches/{batch['id']}/dismiss/")
    assert not operator.page("/rules/").css("[data-batch]")


def test_a_canary_that_fails_late_stops_the_remaining_members(agent, operator, later):
    failures = storm(agent, 15)
    batch = start(operator, failures, canary=1)
    operator.post(f"/batches/{batch['id']}/release")
    fail_again(agent, failures[0])
    later(timedelta(seconds=5))
    batch = after_duty(operator, batch)
    assert (batch["state"], len(batch["remaining"])) == ("stopped", 4)


@pytest.mark.parametrize(("verb", "state", "decided"), [("release", "done", 8), ("stop", "stopped", 3)])
def test_when_the_canaries_never_report_the_operator_is_notified_and_chooses(
    agent, operator, later, operator_messages, verb, state, decided
):
    failures = storm(agent, 8)
    batch = start(operator, failures, canary=3)
    agent.poll(failures[0])
    path = f"/batches/{batch['id']}/"
    assert "0 of 3 have reported success" in text(operator.page(path), "#status")
    badges = [badge.text() for badge in operator.page(path).css("#canaries .badge")]
    assert badges == ["Fetched, no report yet", "Not fetched yet", "Not fetched yet"]

    for _ in range(2):
        later(timedelta(minutes=11))
        assert after_duty(operator, batch)["state"] == "trying"
    assert ["reported back" in message for message in operator_messages()] == [True]
    assert "silent too long" in text(operator.page(path), "#status")

    assert operator.pages.post(f"{path}{verb}/").status_code == 302
    batch = after_duty(operator, batch)
    assert (batch["state"], len(batch["decided"])) == (state, decided)


def test_release_and_stop_are_idempotent_but_an_operators_stop_is_final(agent, operator):
    failures = storm(agent, 4)
    for verb, other, state in (("stop", "release", "stopped"), ("release", "stop", "done")):
        path = f"/batches/{start(operator, failures, canary=1)['id']}"
        assert [operator.post(f"{path}/{verb}").json()["state"] for _ in range(2)] == [state] * 2
        conflict = operator.post(f"{path}/{other}")
        assert (conflict.status_code, conflict.json()["state"]) == (409, state)
    assert [event.type for event in Event.objects.filter(type__startswith="batch.").order_by("pk")] == [
        f"batch.{what}" for what in ("started", "stopped", "started", "released", "finished")
    ]


def test_a_batch_that_only_waits_writes_nothing(agent, operator, django_assert_max_num_queries):
    start(operator, storm(agent, 5), canary=3)
    with django_assert_max_num_queries(8) as queries:
        advance_batches()
    assert all(query["sql"].startswith("SELECT") and " FOR " not in query["sql"] for query in queries)


@pytest.mark.django_db(transaction=True)
def test_concurrent_canary_reports_and_duties_release_the_rest_once(agent, operator):
    failures = storm(agent, 9)
    batch = start(operator, failures, canary=3)
    at_once(
        *(lambda canary=canary: succeed(agent, canary) for canary in failures[:3]), advance_batches, advance_batches
    )
    at_once(advance_batches, advance_batches)
    assert get_batch(operator, batch)["decided"] == ids(failures)
    assert Event.objects.filter(type__in=["batch.released", "batch.finished"]).count() == 2
