from collections import Counter
from datetime import timedelta

import pytest
import time_machine
from axes.models import AccessAttempt
from django.contrib.auth.hashers import MD5PasswordHasher
from django.db import connection
from django.test.utils import CaptureQueriesContext

from escalations import clock
from escalations.accounts.actions import invitations
from escalations.duties import DUTIES
from escalations.models.logins import LoginAddress
from tests.support.accounts import can_log_in, event_types, events, lock_out, lock_out_address, log_in, new_password
from tests.support.callers import at_once, html
from tests.support.submissions import browser_values


@pytest.fixture
def hashes(monkeypatch):
    calls = []
    encode = MD5PasswordHasher.encode
    monkeypatch.setattr(MD5PasswordHasher, "encode", lambda *arguments: calls.append(1) or encode(*arguments))
    return calls


@pytest.fixture
def traveller():
    with time_machine.travel(clock.now(), tick=False) as traveller:
        yield traveller


@pytest.fixture
def limit_of_ten(settings):
    """For a test that doesn't depend on the number, since failed logins are slow."""
    settings.LOGIN_ADDRESS_FAILURE_LIMIT = 10


def fail(count, address="127.0.0.1"):
    return [log_in(f"typo-{number}", "wrong", address=address).status_code for number in range(count)]


def test_fifty_failures_under_any_names_lock_out_the_address(operator, traveller):
    assert fail(50) == [200] * 49 + [429]

    response = log_in("operator", next="/agents/")

    assert (response.status_code, response["Retry-After"]) == (429, "900")
    page = html(response)
    assert "from your address, 127.0.0.1" in page.css_first("[role=alert]").text()
    assert page.css_first("[name=next]").attributes["value"] == "/agents/"
    assert event_types("user.", "address.") == ["user.login_failed"] * 50 + ["address.locked_out"]


def test_a_refused_login_hashes_nothing_and_writes_nothing(operator, hashes, limit_of_ten):
    lock_out_address()
    assert hashes
    hashes.clear()

    with CaptureQueriesContext(connection) as queries:
        assert fail(3) == [429] * 3
        assert not can_log_in("operator")

    assert hashes == []
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert AccessAttempt.objects.count() == 10


def test_the_lockout_spares_sessions_tokens_and_other_addresses(operator, limit_of_ten):
    lock_out_address()

    assert operator.pages.get("/agents/").status_code == 200
    assert operator.get("/escalations").status_code == 200
    assert can_log_in("operator", address="127.0.0.2")


def test_the_lockout_ends_fifteen_minutes_after_it_began_despite_further_logins(operator, traveller, limit_of_ten):
    fail(9)
    traveller.shift(timedelta(minutes=10))
    fail(1)
    traveller.shift(timedelta(minutes=14))

    response = log_in("operator")

    assert response["Retry-After"] == "60"
    assert "Try again in 1 minute," in response.text
    traveller.shift(timedelta(minutes=1))
    assert can_log_in("operator")


def test_an_offices_occasional_mistakes_never_add_up_to_a_lockout(db, traveller, limit_of_ten):
    for _ in range(3):
        assert set(fail(4)) == {200}
        traveller.shift(timedelta(minutes=8))


def test_a_successful_login_does_not_reset_the_count(operator, limit_of_ten):
    fail(8)
    log_in("operator", "wrong")
    assert can_log_in("operator")

    assert fail(1) == [429]


def test_retrying_a_locked_out_name_does_not_lock_out_the_address(operator, admin, limit_of_ten):
    for _ in range(4):
        lock_out("operator")

    assert can_log_in("admin")


@pytest.mark.parametrize(
    ("address", "same", "other"),
    [("2001:db8::1", "2001:db8::ffff:2", "2001:db8:0:1::1"), ("::ffff:127.0.0.2", "127.0.0.2", "::ffff:127.0.0.3")],
)
def test_an_ipv6_network_counts_as_one_address(operator, limit_of_ten, address, same, other):
    fail(5, address)
    fail(5, same)

    assert [can_log_in("operator", address=each) for each in (address, same, other)] == [False, False, True]


def test_a_persistent_guesser_soon_adds_only_lockouts_to_the_log(operator, traveller):
    for _ in range(3):
        lock_out_address()
        traveller.shift(timedelta(minutes=15))
        DUTIES["logins"].run()
    lock_out("nobody")
    lock_out("operator")

    assert Counter(event_types("user.", "address.")) == {
        "user.login_failed": 100,
        "address.muted": 1,
        "address.locked_out": 3,
        "user.locked_out": 1,
    }
    traveller.shift(timedelta(days=1))
    fail(1)
    assert len(events("user.login_failed")) == 101


def test_a_duty_forgets_an_address_after_a_day(db, traveller):
    fail(1)
    traveller.shift(timedelta(hours=25))

    DUTIES["logins"].run()

    assert not LoginAddress.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_concurrent_failures_lock_out_the_address_once(queue, limit_of_ten):
    fail(8)

    at_once(*(lambda name=name: log_in(name, "wrong") for name in "abcd"))

    assert len(events("address.locked_out")) == 1
    assert LoginAddress.objects.get().failures == len(events("user.login_failed"))


def test_an_admin_sees_a_locked_out_address_and_unlocks_it(admin, operator):
    lock_out_address("2001:db8::1")
    form = admin.page("/settings/default/members/").css_first("#locked-addresses form")
    values = browser_values(form, form.css_first("button"))
    assert operator.pages.post(form.attributes["action"], values).status_code == 403

    response = admin.pages.post(form.attributes["action"], values, follow=True)

    assert not html(response).css("#locked-addresses")
    assert fail(1, "2001:db8::1") == [200]
    log = admin.page("/events/", type="address").text()
    assert "locked out every name at 2001:db8::/64, after 50 failed logins" in log
    assert "unlocked the address 2001:db8::/64" in log


def test_the_command_names_a_locked_out_address_and_unlocks_it(operator, command, capsys, limit_of_ten):
    lock_out_address()

    command("user", "unlock", "operator")
    assert "Nobody can log in from: 127.0.0.1" in capsys.readouterr().err

    assert command("user", "unlock", "--address", "127.0.0.1") == (0, "Unlocked 127.0.0.1.\n")
    assert can_log_in("operator")
    assert command("user", "unlock", "--address", "127.0.0.1") == (0, "127.0.0.1 was not locked out.\n")


def test_a_very_long_name_is_just_a_wrong_login(db):
    assert "name or password is wrong" in log_in("x" * 100_000, "wrong").text


def test_a_refused_one_time_link_hashes_nothing_and_records_nothing(admin, queue, client, hashes):
    link = invitations.invite(queue, "operator", "", admin.record)
    before = len(events(""))
    hashes.clear()

    assert "is taken" in client.post(link, new_password(username="Admin")).text
    for path in ("/setup/wrong/", "/invitations/wrong/", f"/password/{admin.record.pk}/wrong/"):
        assert client.post(path, new_password(username="new")).status_code in (404, 410)

    assert (hashes, len(events(""))) == ([], before)
