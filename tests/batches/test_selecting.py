"""How a selection reaches the confirmation page."""

from escalations.batches import views
from tests.support.callers import case_path, html
from tests.support.decision_forms import send
from tests.support.desk import act
from tests.support.incidents import ids, storm, text

NEW = "/batches/new/"


def ticked_incident(member):
    return member.page("/").css_first("[name=incident]").attributes["value"]


def test_a_posted_selection_redirects_to_an_address_without_the_csrf_token(agent, operator):
    first, second = ids(storm(agent, 2))
    response = operator.pages.post(NEW, {"escalation": [first, second], "csrfmiddlewaretoken": "secret"})
    assert response.url == f"{NEW}?escalation={first}&escalation={second}"


def test_a_selection_too_long_for_an_address_gets_the_form_at_once(agent, operator, monkeypatch):
    monkeypatch.setattr(views, "_MAX_URL", 80)
    response = operator.pages.post(NEW, {"escalation": ids(storm(agent, 3))})
    assert text(html(response), "h1") == "Decide 3 together"


def test_an_incident_leaves_out_a_held_case_only_for_the_author_of_its_decision(agent, operator, admin):
    held, *others = storm(agent, 3)
    incident = ticked_incident(operator)

    def counts(member):
        return (
            text(member.page(NEW, incident=incident), "h1"),
            len(member.page(f"/incidents/{incident.partition(':')[0]}/").css("#members tbody tr")),
            text(member.page(case_path(others[0])), "#decide-once"),
        )

    send(operator, held, "abort", message="No")
    assert counts(operator) == ("Decide 2 together", 2, "Decide all 2 together")
    assert counts(admin) == ("Decide 3 together", 3, "Decide all 3 together")
    act(operator, held, "decide/undo")
    assert counts(operator) == counts(admin)
