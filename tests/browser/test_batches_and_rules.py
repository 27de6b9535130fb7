"""A batch or a rule decides what its page showed, and only when the operator sends it."""

from itertools import count

import pytest
from playwright.sync_api import expect

from tests.support.advisors import ADVICE, SETTINGS, MockModel
from tests.support.browsers import visit
from tests.support.callers import case_path
from tests.support.incidents import start, storm
from tests.support.servers import eventually

_names = ("".join(chr(ord("g") + int(digit)) for digit in str(number)) for number in count())
# Records the button of each submission that would go ahead, and cancels it so that the page stays.
HOLD_SUBMISSIONS = """() => {
    window.sent = [];
    addEventListener("submit", (event) => {
        if (!event.defaultPrevented) sent.push(event.submitter.textContent.trim());
        event.preventDefault();
    });
}"""


@pytest.fixture
def error():
    """An error that no other test has, and so an incident of its own."""
    return f"401 Unauthorized: the key of vault {next(_names)} was revoked"


@pytest.fixture
def fail(shared_server, error):
    return lambda size, prefix="task", **report: storm(
        shared_server.agent, size, f"{error[35:-12]}-{prefix}", error=error, **report
    )


def open_incident(page, server, failure):
    [incident] = [
        incident
        for incident in server.operator.get("/incidents", limit=200).json()["items"]
        if failure["id"] in [member["id"] for member in server.operator.listed(incident=incident["id"])]
    ]
    visit(page, server, f"/incidents/{incident['id']}/")


def open_batch_form(page, server, failures):
    visit(page, server, "/batches/new/?" + "&".join(f"escalation={failure['id']}" for failure in failures))


def save_rule(page, server, failure, name="operator", days=30):
    visit(page, server, f"{case_path(failure)}rule/", name)
    page.get_by_label("Days until it expires").fill(str(days))
    page.get_by_role("button", name="Save the rule").click()
    page.wait_for_url("**/rules/*/")
    return page.url


def ticked(page):
    return page.locator("[name=escalation]:checked").evaluate_all("(boxes) => boxes.map((box) => box.value)")


def test_ticks_on_an_incident_follow_their_cases_after_back(page, shared_server, fail):
    failures = fail(4)
    open_incident(page, shared_server, failures[0])
    for failure in failures[2:]:
        page.check(f"[value={failure['id']}]")
    page.get_by_role("button", name="Decide the ticked ones").click()
    expect(page.locator("h1")).to_have_text("Decide 2 together")
    fail(3, "later")
    shared_server.operator.decide(failures[3])

    page.go_back()
    expect(page.locator("#open-count")).to_have_text("6")
    assert ticked(page) == [failures[2]["id"]]
    page.reload()
    assert ticked(page) == [failures[2]["id"]]


def test_a_fresh_visit_to_an_incident_has_no_ticks(page, shared_server, fail):
    [failure] = fail(1)
    open_incident(page, shared_server, failure)
    page.evaluate("history.replaceState({ other: 1 }, '')")
    page.check("[name=escalation]")
    assert page.evaluate("history.state") == {"other": 1, "ticks": [failure["id"]]}
    page.goto(f"{shared_server.url}/rules/")
    open_incident(page, shared_server, failure)
    assert ticked(page) == []


@pytest.mark.parametrize("width", [1440, 375])
def test_the_confirmation_lists_its_cases_above_the_button(make_page, shared_server, fail, width):
    page = make_page(viewport={"width": width, "height": 900})
    failures = fail(2)
    open_batch_form(page, shared_server, failures)
    links = page.locator("#members a")
    assert links.evaluate_all("(links) => links.map((link) => link.pathname)") == list(map(case_path, failures))
    assert links.last.bounding_box()["y"] < page.get_by_role("button", name="Resubmit all").bounding_box()["y"]
    assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize("javascript", [True, False])
def test_enter_in_a_field_sends_no_batch(make_page, shared_server, fail, javascript):
    page = make_page(java_script_enabled=javascript)
    failures = fail(5)
    open_batch_form(page, shared_server, failures)
    page.get_by_text("More changes to each brief").click()
    page.get_by_text("How many to try first").click()
    for name in ("Set the retry budget", "Canaries"):
        page.get_by_label(name).fill("2")
        page.get_by_label(name).press("Enter")
    page.get_by_role("radio", name="Resubmit").press("Enter")
    assert page.locator(".send-status").inner_text() == ""

    page.get_by_label("Message to the agents").fill("Meant")
    page.get_by_role("button", name="Resubmit all 5 now").click()
    page.wait_for_url("**/batches/bat_*/")
    assert [shared_server.agent.poll(failure)["decision"]["message"] for failure in failures] == ["Meant"] * 5


@pytest.mark.parametrize(
    ("action", "button"), [("Resubmit", "Try on 3 first"), ("Resolve", "Resolve all 5"), ("Abort", "Abort all 5")]
)
def test_ctrl_enter_presses_the_chosen_actions_button_once(page, shared_server, fail, action, button):
    open_batch_form(page, shared_server, fail(5))
    page.evaluate(HOLD_SUBMISSIONS)
    page.get_by_role("radio", name=action).check()
    page.get_by_label("Message to the agents").fill("Because")
    page.keyboard.press("Control+Enter")
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name=button).click(force=True)
    assert page.evaluate("sent") == [button]
    expect(page.get_by_text("Sending…")).to_be_in_viewport()


def test_ctrl_enter_sends_a_batch(page, shared_server, fail):
    failures = fail(2)
    open_batch_form(page, shared_server, failures)
    page.get_by_role("radio", name="Abort").check()
    page.get_by_label("Message to the agents").fill("Closed")
    page.keyboard.press("Control+Enter")
    page.wait_for_url("**/batches/bat_*/")
    assert [shared_server.agent.poll(failure)["decision"]["action"] for failure in failures] == ["abort"] * 2


def test_a_rule_is_saved_and_renewed_by_ctrl_enter_but_not_by_enter(page, shared_server, fail):
    [failure] = fail(1)
    shared_server.operator.decide(failure)
    visit(page, shared_server, f"{case_path(failure)}rule/")
    for days in (50, 90):
        page.get_by_label("Days until it expires").fill("1")
        page.keyboard.press("Enter")
        page.get_by_label("Days until it expires").fill(str(days))
        page.keyboard.press("Control+Enter")
        expect(page.locator(".stats")).to_contain_text(f"in {days - 1}d")
        page.wait_for_load_state()
    events = shared_server.python(
        "from escalations.models import Event;"
        f"print(*[e.type for e in Event.objects.order_by('pk') if e.data.get('rule') == {page.url.split('/')[-2]}])"
    )
    assert events.split() == ["rule.created", "rule.renewed"]


def test_a_batchs_page_notices_when_an_agent_fetches_its_decision(page, shared_server, fail):
    failures = fail(1)
    batch = start(shared_server.operator, failures, action="abort", message="Closed")
    visit(page, shared_server, f"/batches/{batch['id']}/")
    expect(page.locator("#members .badge")).to_have_text("Not fetched yet")
    shared_server.agent.poll(failures[0])
    expect(page.locator("#members .badge")).to_have_text("Fetched")


def test_a_rule_from_a_batch_sets_a_key_that_its_source_already_had(page, shared_server, fail):
    failures = fail(1, brief={"task": "Sync", "region": "eu"})
    batch = start(shared_server.operator, failures, patch={"region": "eu", "key_name": "spare"})
    visit(page, shared_server, f"/batches/{batch['id']}/")
    page.get_by_role("link", name="Do this whenever it happens again").click()
    expect(page.locator("#choice")).to_contain_text('"region": "eu"')
    page.get_by_role("button", name="Save the rule").click()
    page.wait_for_url("**/rules/*/")
    [answered] = fail(1, "next", brief={"task": "Sync", "region": "us"})
    assert answered["decision"]["brief"] == {"task": "Sync", "region": "eu", "key_name": "spare"}


def test_deciding_what_is_left_keeps_the_secret_and_includes_the_failed_canary(page, shared_server, fail, error):
    failures = fail(3, brief={"task": "Sync", "password": "the-old-one"})
    batch = start(shared_server.operator, failures, canary=1, patch={"password": "the-new-one"})
    again = shared_server.agent.attempt(failures[0]["task_id"], error=error)["escalation"]
    visit(page, shared_server, f"/batches/{batch['id']}/")
    page.get_by_role("link", name="Decide the 3 that are left").click()
    expect(page.locator("#members")).to_contain_text("Failed again")
    assert "the-new-one" not in page.content()
    page.get_by_role("button", name="Resubmit all 3 now").click()
    page.wait_for_url("**/batches/bat_*/")
    briefs = [shared_server.agent.poll(failure)["decision"]["brief"] for failure in (again, *failures[1:])]
    assert [brief["password"] for brief in briefs] == ["the-new-one"] * 3


def test_a_rule_shows_its_pattern_and_warns_that_every_match_gets_the_same_result(page, shared_server):
    failure = shared_server.agent.escalate(error="No address for customer 4411")
    shared_server.operator.decide(failure, "resolve", result={"address": "1 Mill Lane"})
    visit(page, shared_server, f"{case_path(failure)}rule/")
    expect(page.locator("#choice")).to_contain_text("No address for customer ‹any›")
    expect(page.locator("#same-result")).to_be_visible()
    page.get_by_role("button", name="Save the rule").click()
    expect(page.locator("h1")).to_have_text("Resolve: No address for customer ‹any›")
    expect(page.locator("#same-result")).to_be_visible()


def test_a_suspended_rule_promises_nothing_and_resumes_with_its_expiry(page, shared_server, fail):
    [failure] = fail(1)
    shared_server.operator.decide(failure)
    save_rule(page, shared_server, failure, days=200)
    page.get_by_role("button", name="Suspend").click()
    expect(page.locator("#state")).to_have_text("Suspended")
    assert "answers the next failure" not in page.locator("main").inner_text()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#state")).to_have_text("In force")
    expect(page.locator(".stats")).to_contain_text("in 199d")


def test_renewing_asks_before_it_ends_a_rule_that_a_colleague_made_meanwhile(make_page, shared_server, fail):
    page = make_page()
    [failure] = fail(1)
    shared_server.operator.decide(failure)
    save_rule(page, shared_server, failure)
    save_rule(make_page(), shared_server, failure, "colleague")

    page.get_by_label("Days until it expires").fill("10")
    page.get_by_role("button", name="Renew").click()
    expect(page.locator("#replaced")).to_contain_text("colleague's rule")
    assert fail(1, "before")[0]["decision"]["decided_by"]["name"].startswith("colleague")
    page.get_by_role("button", name="Renew").click()
    expect(page.locator("#state")).to_have_text("In force")
    assert fail(1, "after")[0]["decision"]["decided_by"]["name"].startswith("operator")


def test_renewing_asks_before_it_resumes_a_rule_that_a_colleague_suspended_meanwhile(make_page, shared_server, fail):
    page = make_page()
    colleague = make_page()
    [failure] = fail(1)
    shared_server.operator.decide(failure)
    url = save_rule(page, shared_server, failure)
    visit(colleague, shared_server, url.removeprefix(shared_server.url), "colleague")
    colleague.get_by_role("button", name="Suspend").click()
    expect(colleague.locator("#state")).to_have_text("Suspended")

    page.get_by_role("button", name="Renew").click()
    expect(page.locator("form [role=alert]")).to_contain_text("was suspended after you opened this page")
    assert fail(1, "before")[0]["state"] == "open"
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#state")).to_have_text("In force")


def test_a_batch_sends_its_result_as_the_select_and_the_preview_show(page, shared_server, fail):
    failures = fail(2)
    open_batch_form(page, shared_server, failures)
    page.get_by_role("radio", name="Resolve").check()
    page.get_by_label("Result for each task").fill("1.10")
    expect(page.locator("#result")).to_have_text('"1.10"')
    page.get_by_label("Send as").select_option("json")
    expect(page.locator("#result")).to_have_text("1.10")
    page.get_by_label("Send as").select_option("text")
    expect(page.locator("#result")).to_have_text('"1.10"')
    page.get_by_role("button", name="Resolve all 2").click()
    page.wait_for_url("**/batches/bat_*/")
    assert [shared_server.agent.poll(failure)["decision"]["result"] for failure in failures] == ["1.10"] * 2


def test_a_batch_marks_a_changed_case_and_refuses_a_result_in_the_wrong_format(page, shared_server, fail):
    schema = {"type": "string", "format": "date"}
    failures = fail(2, result_schema=schema)
    fail(1, result_schema=schema, question="Which month?")
    open_batch_form(page, shared_server, failures)
    expect(page.locator("#members tr", has_text="Changed by a later report")).to_contain_text(failures[0]["task_id"])
    page.get_by_role("radio", name="Resolve").check()
    page.get_by_label("Result for each task").fill("next tuesday")
    expect(page.locator("#preview")).to_contain_text("Must be a date")
    page.get_by_role("button", name="Resolve all 2").click()
    expect(page.locator("#id_result_error")).to_contain_text("Must be a date")
    assert [shared_server.agent.poll(failure)["state"] for failure in failures] == ["open"] * 2


def test_the_advisor_offers_to_fill_the_form_only_for_a_retry_that_it_allows(page, installations, seeded):
    server = installations.make(seeded, {"AGENCY_OUTBOUND_ALLOW": "127.0.0.1"}).start()
    charge = {"name": "charge", "effect": "write"}
    unsafe = server.agent.attempt(error="503 Service Unavailable", operation=charge)["escalation"]
    safe = server.agent.escalate()
    with MockModel() as model:
        visit(page, server, SETTINGS, "admin")
        page.check("[name=enabled]")
        page.fill("[name=base_url]", model.url)
        page.fill("[name=model]", "small-model")
        page.get_by_role("button", name="Save").click()
        for failure in (safe, unsafe):
            url = server.url + case_path(failure)
            eventually(lambda url=url: ADVICE["summary"] in page.request.get(url).text())

    page.goto(server.url + case_path(unsafe))
    expect(page.locator("#suggestion")).to_contain_text("may have taken effect")
    assert page.get_by_role("link", name="Fill the amend form").count() == 0
    page.goto(server.url + case_path(safe))
    page.locator("#suggestion [data-prefill=resubmit]").click()
    expect(page.locator("#resubmit-message")).to_have_value(ADVICE["change"])
