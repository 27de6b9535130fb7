import httpx
import pytest

from tests.support.callers import PASSWORD


@pytest.mark.parametrize(("trusted", "status_elsewhere"), [("127.0.0.1", 302), ("", 429)])
def test_a_forwarded_address_counts_only_from_a_trusted_proxy(installations, seeded, trusted, status_elsewhere):
    server = installations.make(seeded, env={"AGENCY_TRUSTED_PROXIES": trusted}).start()

    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as browser:
        browser.get("/login/")

        def log_in(password, forwarded_for):
            fields = {"username": "operator", "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            return browser.post("/login/", data=fields, headers={"X-Forwarded-For": forwarded_for}).status_code

        # The client controls the left entry; the proxy appends the real address.
        assert [log_in("wrong", f"127.0.1.{n}, 127.0.0.2") for n in range(5)] == [200, 200, 200, 200, 429]
        assert log_in(PASSWORD, "127.0.0.2") == 429
        assert log_in(PASSWORD, "127.0.0.3") == status_elsewhere
