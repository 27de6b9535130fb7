import pytest

from escalations.intake.actions import triage_settings
from escalations.models import Event
from tests.support.callers import html
from tests.triage.helpers import AMBIGUOUS, TRANSIENT, VALIDATION

LIMITS = "/settings/default/limits/"
LINES = "/settings/default/error-lines/"


def save_limits(admin, **changes):
    shown = {
        field.attributes["name"]: field.attributes.get("value") or ""
        for field in admin.page(LIMITS).css(".field input")
    }
    return admin.pages.post(LIMITS, shown | changes)


def add_line(admin, text, error_class="permanent"):
    return admin.pages.post(f"{LINES}add/", {"text": text, "classed_as": error_class})


def lines(admin):
    return [[cell.text().strip() for cell in row.css("td")[:2]] for row in admin.page(LINES).css("#lines tbody tr")]


@pytest.mark.parametrize(
    ("change", "reports", "reason"),
    [
        ({"min_confidence": "0.9"}, [{"confidence": 0.8}], "low_confidence"),
        ({"loop_length": "2"}, [{"error": VALIDATION}] * 2, "loop"),
        ({"attempt_cap": "1"}, [{"error": TRANSIENT}], "attempt_cap"),
        ({"spend_cap_usd": "0.50"}, [{"cost_usd": 0.51}], "spend_cap"),
    ],
)
def test_a_changed_limit_applies_to_the_next_report(admin, agent, change, reports, reason):
    assert save_limits(admin, **change).status_code == 302

    assert [agent.attempt(**report) for report in reports][-1]["escalation"]["reason"] == reason


def test_only_what_changed_is_logged(admin, queue):
    save_limits(admin)
    save_limits(admin, claim_minutes="10", supervisor_timeout_seconds="60")

    queue.refresh_from_db()
    assert (queue.claim_minutes, queue.supervisor_timeout_seconds) == (10, 60)
    event = Event.objects.get(type="queue.limits_changed")
    assert event.actor_name == "admin"
    assert event.data == {"changes": {"claim_minutes": [30, 10], "supervisor_timeout_seconds": [300, 60]}}


@pytest.mark.parametrize(("typed", "seconds"), [("0", 0), ("20", 20), ("", 5), ("61", 5)])
def test_the_time_to_undo_is_changed_only_by_a_number_in_range(admin, queue, typed, seconds):
    save_limits(admin, undo_seconds=typed)

    queue.refresh_from_db()
    assert queue.undo_seconds == seconds


def test_the_spending_limit_can_be_lifted(admin, agent):
    save_limits(admin, spend_cap_usd="1")
    save_limits(admin, spend_cap_usd="")

    assert agent.attempt(cost_usd=100)["action"] == "continue"


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("min_confidence", "50"),
        ("loop_length", "1"),
        ("attempt_cap", "9" * 30),
        ("spend_cap_usd", "nan"),
        ("claim_minutes", ""),
    ],
)
def test_a_bad_limit_is_refused_with_the_rest_of_the_form_kept(admin, queue, field, value):
    response = save_limits(admin, supervisor_timeout_seconds="77", **{field: value})

    assert response.status_code == 422
    assert html(response).css_first(f"#id_{field}_error").text()
    assert html(response).css_first("#id_supervisor_timeout_seconds").attributes["value"] == "77"
    queue.refresh_from_db()
    assert queue.supervisor_timeout_seconds == 300


def test_an_error_line_classifies_errors_until_it_is_removed(admin, agent):
    add_line(admin, " WENT sideways ")
    assert agent.attempt("a", error=AMBIGUOUS)["error_class"] == "permanent"

    admin.pages.post(f"{LINES}remove/", {"text": "WENT sideways"})

    assert agent.attempt("b", error=AMBIGUOUS)["error_class"] == "ambiguous"
    logged = Event.objects.filter(type__startswith="queue.error_line").order_by("pk")
    assert [event.type for event in logged] == ["queue.error_line_added", "queue.error_line_removed"]


def test_the_newest_line_goes_first_and_replaces_a_duplicate(admin, agent):
    add_line(admin, "widget")
    add_line(admin, "sideways", "validation")
    add_line(admin, "Widget", "transient")

    assert lines(admin) == [["Widget", "Transient"], ["sideways", "Validation"]]
    assert agent.attempt(error=AMBIGUOUS)["error_class"] == "transient"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("e", "at least 3"),
        ("two\nlines", "one line"),
        ("a\x00b", "Null"),
        ("key sk-ant-api03-" + "Ab1x" * 20, "secret"),
    ],
)
def test_a_line_that_could_not_work_is_refused(admin, text, error):
    response = add_line(admin, text)

    assert response.status_code == 422
    assert error in html(response).css_first("#id_text_error").text()
    assert lines(admin) == []


def test_the_number_of_error_lines_is_limited(admin, monkeypatch):
    monkeypatch.setattr(triage_settings, "MAX_ERROR_LINES", 1)
    add_line(admin, "first")

    assert "Remove one first" in add_line(admin, "second").text


def test_trying_a_message_shows_its_class_and_what_decided_it(admin):
    def classify(message):
        return html(admin.pages.post(f"{LINES}try/", {"message": message})).css_first("#diagnosis").text()

    assert "Ambiguous" in classify(AMBIGUOUS["message"])
    add_line(admin, "went sideways")
    assert "Permanent" in classify(AMBIGUOUS["message"])
    assert "This queue’s line went sideways" in classify(AMBIGUOUS["message"])
    assert "9m 38s" in classify("429 Rate limit reached. Please try again in 9m38s.")
    assert admin.pages.post(f"{LINES}try/", {"message": " "}).status_code == 422


def test_the_most_common_ambiguous_errors_are_listed(admin, agent, make_agent, other_queue):
    for name, error in zip("abcd", ["Gremlins", AMBIGUOUS, AMBIGUOUS, TRANSIENT], strict=True):
        agent.attempt(name, error=error)
    make_agent("their-bot", other_queue).attempt(error="Their own mystery")

    section = admin.page(LINES).css_first("#ambiguous")

    assert "3 of 4 recent errors (75% ambiguous)" in section.text()
    assert [cell.text() for cell in section.css("td")] == ["The widget went sideways", "2", "Gremlins", "1"]


def test_only_the_queues_admins_reach_its_triage_settings(operator, outsider):
    pages = ["limits", "error-lines", "advisor"]
    posts = ["limits", "error-lines/add", "error-lines/remove", "error-lines/try", "advisor", "advisor/try"]
    for caller, status in [(operator, 403), (outsider, 404)]:
        assert {caller.pages.get(f"/settings/default/{page}/").status_code for page in pages} == {status}
        assert {caller.pages.post(f"/settings/default/{page}/").status_code for page in posts} == {status}
