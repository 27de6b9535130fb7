"""Cases that release 1.0.0 stored, beside new ones that have both fingerprints."""

from datetime import timedelta

import pytest

from escalations import clock, triage
from escalations.cases.actions import claims
from escalations.models import Escalation
from tests.support.callers import case_path
from tests.support.incidents import before_upgrade, ids, succeed, text

ORDERS, REFUNDS = "Permission denied for table orders_2025", "Permission denied for table refunds_2026"
OLD = triage.old_fingerprint({"message": ORDERS})


@pytest.fixture
def old(agent):
    with before_upgrade():
        return agent.escalate(task_id="old", error=ORDERS)


@pytest.fixture
def orders(agent, old):
    return agent.escalate(error=ORDERS)


@pytest.fixture
def refunds(agent, orders):
    return agent.escalate(error=REFUNDS)


def test_every_way_of_opening_a_failure_stores_both_values(agent):
    agent.escalate(error=ORDERS)
    agent.attempt("first-attempt", error=ORDERS)
    agent.escalate(error=None, attempts=[{"error": "429 Too Many Requests"}, {"error": ORDERS}])
    [(new, old)] = {*Escalation.objects.values_list("fingerprint", "old_fingerprint")}
    assert Escalation.objects.count() == 3
    assert new != old == OLD


def test_a_failure_that_opens_after_retries_stores_both_values(agent):
    error = "KeyError: 'total'"
    while not agent.attempt("retried", error=error)["escalation"]:
        pass
    case = Escalation.objects.get()
    assert case.task.attempt_count > 1
    assert case.old_fingerprint == triage.old_fingerprint({"message": error})


@pytest.mark.parametrize(
    ("error", "released"),
    [
        (f"Bad credentials \x1b[31mghp_{'aB' * 18}\x1b[0m", "4b1d17566be9733a"),
        ("login refused: \x1b[1mpassword\x1b[0m=correcthorse", "840783abe25fd358"),
    ],
    ids=["token", "password"],
)
def test_masking_a_secret_beside_a_colour_code_leaves_the_old_value_as_it_was(agent, error, released):
    case = agent.escalate(error=error)
    assert "[REDACTED]" in agent.read(case)["attempts"][0]["error"]["message"]
    assert Escalation.objects.get().old_fingerprint == released


def test_a_question_or_a_failure_without_an_error_has_neither(agent):
    agent.escalate(error=None)
    agent.escalate(kind="question", question="Which ledger?")
    assert {*Escalation.objects.values_list("fingerprint", "old_fingerprint")} == {("", None)}


@pytest.mark.parametrize("scan_limit", [0, 100], ids=["a common error", "a rare error"])
def test_the_filter_matches_either_value(operator, old, orders, refunds, scan_limit, monkeypatch):
    monkeypatch.setattr("escalations.search.queries.SCAN_LIMIT", scan_limit)
    assert old["fingerprint"] == OLD
    assert ids(operator.listed(fingerprint=OLD)) == ids([refunds, orders, old])
    assert ids(operator.listed(fingerprint=orders["fingerprint"])) == ids([orders])
    both = f"{orders['fingerprint']}, {refunds['fingerprint']}"
    assert ids(operator.listed(fingerprint=both)) == ids([refunds, orders])
    assert operator.listed(fingerprint=",") == []


def test_incidents_group_new_cases_by_the_new_value_only(operator, old, orders, refunds):
    items = operator.get("/incidents").json()["items"]
    assert [ids(operator.listed(incident=item["id"])) for item in items] == [
        [refunds["id"]],
        [orders["id"]],
        [old["id"]],
    ]
    page = operator.page(f"/incidents/{items[-1]['id']}/")
    assert "2 like it are open in other incidents" in text(page, "#regrouped")


def test_seen_before_shows_an_old_case_with_its_error_but_no_new_case_of_another_fault(
    agent, operator, old, orders, refunds
):
    for case, message in [(old, "Granted then."), (orders, "Granted on orders."), (refunds, "Granted on refunds.")]:
        operator.decide(case, message=message)
    page = operator.page(case_path(agent.escalate(error=REFUNDS)))
    newer, older = (" ".join(item.text().split()) for item in page.css(".precedents > li"))
    assert "Granted on refunds." in newer
    assert "old fingerprint" not in newer
    assert f"check that it is the same error: “{ORDERS}”" in older

    history = operator.page(page.css_first("#all-precedents").attributes["href"])
    assert all(history.css(f"a[href='{case_path(case)}']") for case in (old, refunds))


def test_an_old_case_has_seen_a_new_one(operator, old, orders):
    operator.decide(orders, message="Granted on orders.")
    assert "Granted on orders." in text(operator.page(case_path(old)), "#seen-before")


def test_a_snooze_from_before_the_upgrade_is_kept_when_the_task_fails_again(agent, operator, old):
    until = clock.now() + timedelta(hours=1)
    claims.snooze(Escalation.objects.get(), until, operator.record)
    succeed(agent, old)
    again = agent.escalate(task_id="old", error=ORDERS)
    assert Escalation.objects.get(public_id=again["id"]).snoozed_until == until


@pytest.mark.parametrize(
    ("error", "masked_by_1_0"),
    [
        ("mysql -pswordfish crm failed", "mysql -pswordfish crm failed"),
        ("cannot renew token: AADSTS50173", "cannot renew token: [REDACTED]"),
    ],
)
def test_the_old_fingerprint_is_that_of_the_error_as_the_first_release_masked_it(agent, error, masked_by_1_0):
    agent.escalate(error=error)
    assert Escalation.objects.get().old_fingerprint == triage.old_fingerprint({"message": masked_by_1_0})


def test_the_old_fingerprint_ignores_spellings_that_the_first_release_ignored(agent):
    agent.escalate(error={"message": "Forbidden", "statusCode": 403})
    assert Escalation.objects.get().old_fingerprint == triage.old_fingerprint({"message": "Forbidden"})
