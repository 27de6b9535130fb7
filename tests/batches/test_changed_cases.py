"""The confirmation says which cases a later report changed, and which are being decided."""

from escalations.batches import views
from tests.support.decision_forms import send
from tests.support.incidents import ids, storm, text

NEW = "/batches/new/"


def test_the_list_marks_each_case_whose_brief_or_question_changed(agent, operator):
    failures = storm(agent, 3, brief={"task": "Sync March"})
    assert not operator.page(NEW, escalation=ids(failures)).css("#changed")
    agent.escalate(task_id="task-0", brief={"task": "Sync April"})
    agent.escalate(task_id="task-0", brief={"task": "Sync May"})
    agent.escalate(task_id="task-1", brief={"task": "Sync March"})
    agent.escalate(task_id="task-2", brief={"task": "Sync March"}, question="Which key?")
    page = operator.page(NEW, escalation=ids(failures))
    assert ["Changed by a later report" in row.text() for row in page.css("#members tbody tr")] == [True, False, True]
    assert "the brief or question of 2 cases" in text(page, "#changed")
    assert text(page).count("A batch uses each case’s first brief") == 1


def test_a_changed_case_is_counted_even_if_the_list_is_too_long_to_show_it(agent, operator, monkeypatch):
    monkeypatch.setattr(views, "_MAX_LISTED", 1)
    failures = storm(agent, 2)
    agent.escalate(task_id="task-1", question="Which key?")
    assert "of 1 case." in text(operator.page(NEW, escalation=ids(failures)), "#changed")


def test_a_held_case_is_predicted_to_be_skipped_and_is(agent, operator, admin, later):
    held, other = storm(agent, 2)
    send(admin, held, "abort", message="Closed")
    page = operator.page(NEW, escalation=ids([held, other]))
    assert text(page, "#skips") == "1 will be skipped. Someone was deciding it on its page."
    response = operator.pages.post(NEW, {"ids": " ".join(ids([held, other])), "action": "resubmit", "send": "all"})
    assert operator.get(response.url.rstrip("/")).json()["skip_reasons"] == {held["id"]: "being_decided"}
