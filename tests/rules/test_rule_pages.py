from escalations.models import Actor, Task
from escalations.models.rules import Rule
from escalations.retention.actions import erase_task
from tests.support.callers import case_path, html
from tests.support.incidents import fail_again, save_rule, storm, succeed, text

SPARE = {"patch": {"key_name": "spare"}}


def test_the_backtest_shows_matches_disagreements_and_the_success_rate(agent, make_agent, operator):
    *resubmitted, aborted, amended, _ = storm(agent, 7)
    agent.escalate(editable=False)
    make_agent("billing-bot").escalate()
    for failure, outcome in zip(resubmitted, (succeed, succeed, succeed, fail_again), strict=True):
        operator.decide(failure, **SPARE)
        outcome(agent, failure)
    operator.decide(aborted, "abort", message="No.")
    operator.decide(amended, patch={"key_name": "other"})

    path = f"{case_path(resubmitted[0])}rule/"
    page = operator.page(path)
    assert [text(page, f"#{name}") for name in ("matched", "success", "otherwise")] == ["8", "75%", "2"]
    assert text(page, "#left").startswith("2 more")  # One forbids amending, and one had failed again.
    assert [link.attributes["href"] for link in page.css("#dissent a")] == [case_path(amended), case_path(aborted)]

    page = html(operator.pages.post(path, {"agent": "ledger-bot", "days": 30, "hourly_limit": 5, "preview": 1}))
    assert text(page, "#matched") == "7"
    assert "busiest hour had 7" in text(page)
    assert not Rule.objects.exists()


def test_the_backtest_skips_a_task_after_a_failed_automatic_resubmit_until_it_completes(agent, operator):
    first = agent.escalate()
    operator.decide(first, **SPARE)
    operator.decide(earlier := agent.escalate())
    save_rule(operator, earlier)
    second_failure = fail_again(agent, agent.escalate(task_id="nightly"))
    operator.decide(second_failure)
    succeed(agent, second_failure)
    assert agent.escalate(task_id="nightly")["state"] == "decided"

    page = operator.page(f"{case_path(first)}rule/")
    assert (text(page, "#matched"), text(page, "#left")[:6]) == ("4", "1 more")


def test_the_list_shows_each_rules_hits_and_success(agent, operator):
    first = agent.escalate()
    operator.decide(first)
    save_rule(operator, first)
    for failure, outcome in zip(storm(agent, 5), (succeed, succeed, succeed, fail_again), strict=False):
        outcome(agent, failure)
    assert [cell.text().strip() for cell in operator.page("/rules/").css("#rules td.number")] == ["5", "75%"]


def test_the_same_successful_decision_three_times_is_suggested_until_it_is_a_rule(agent, operator, admin, auditor):
    def decide_successfully(member, number, **decision):
        failure = agent.escalate(brief={"task": f"Sync {number}"})
        member.decide(failure, message=f"Words {number}", **decision)
        succeed(agent, failure)
        return failure

    decide_successfully(operator, 1, **SPARE)
    decide_successfully(admin, 2, **SPARE)
    decide_successfully(operator, 3, patch={"key_name": "other"})
    assert not operator.page("/rules/").css("#suggestions")

    third, waiting = decide_successfully(operator, 4, **SPARE), agent.escalate()
    for path, box in (("/rules/", "#suggestions"), (case_path(waiting), "#rule-suggestion")):
        assert "has worked 3 times" in text(operator.page(path), box)
        assert operator.page(path).css_first(f"{box} a").attributes["href"] == f"{case_path(third)}rule/"
        assert not auditor.page(path).css(box)

    save_rule(operator, third)
    assert not operator.page("/rules/").css("#suggestions")


def test_a_decision_that_mostly_fails_is_not_suggested(agent, operator):
    for number, failure in enumerate(storm(agent, 7)):
        operator.decide(failure)
        (succeed if number < 3 else fail_again)(agent, failure)
    assert not operator.page("/rules/").css("#suggestions")


def test_an_erased_decision_is_neither_suggested_nor_made_a_rule(agent, operator):
    failures = storm(agent, 3)
    for failure in failures:
        operator.decide(failure, **SPARE)
        succeed(agent, failure)
    erase_task(Task.objects.get(name="task-2"), Actor.command())

    assert not operator.page("/rules/").css("#suggestions")
    assert operator.pages.get(f"{case_path(failures[2])}rule/").url == case_path(failures[2])
    assert text(operator.page(f"{case_path(failures[0])}rule/"), "#otherwise") == "0"


def rule_from(agent, operator, brief, **decision):
    first = agent.escalate(brief={"task": "Sync", **brief})
    operator.decide(first, **decision)
    preview = operator.pages.get(f"{case_path(first)}rule/").text
    rule = save_rule(operator, first)
    return preview + operator.pages.get(rule.get_absolute_url()).text + operator.pages.get("/rules/").text


def next_brief(agent, **brief):
    decision = agent.escalate(brief={"task": "Close", **brief})["decision"]
    return decision and {key: value for key, value in decision["brief"].items() if key != "task"}


def test_a_constraint_that_was_added_goes_after_the_next_tasks_own(agent, operator):
    rule_from(agent, operator, {"constraints": ["Only March"]}, patch={"constraints": ["Only March", "Use the mirror"]})
    assert next_brief(agent, constraints=["Only May"]) == {"constraints": ["Only May", "Use the mirror"]}
    assert next_brief(agent, constraints=["Use the mirror"]) == {"constraints": ["Use the mirror"]}


def test_a_secret_that_the_operator_typed_is_carried_and_never_shown(agent, operator):
    pages = rule_from(agent, operator, {"api_key": "the-old-one"}, patch={"api_key": "the-new-one"})
    assert next_brief(agent, api_key="another") == {"api_key": "the-new-one"}
    assert ("the-old-one" in pages, "the-new-one" in pages) == (False, False)


def test_one_tasks_secret_never_reaches_another_task(agent, operator):
    moved = {"database": "postgres://app:[REDACTED]@db/books?sslmode=require"}
    rule_from(agent, operator, {"database": "postgres://app:first-word@db/books"}, patch=moved)

    assert next_brief(agent, database="postgres://app:second-word@db/books") == {
        "database": "postgres://app:second-word@db/books?sslmode=require"
    }
    assert next_brief(agent) is None
    assert "first-word" not in str(Rule.objects.values_list("content").get())


def test_a_secret_that_one_task_has_as_a_key_never_reaches_another(agent, operator):
    def pool(word, state):
        return {"pool": {f"postgres://app:{word}@db/books": {"state": state}}}

    rule_from(agent, operator, pool("first-word", "on"), patch=pool("[REDACTED]", "off"))
    assert next_brief(agent, **pool("second-word", "on")) == pool("second-word", "off")
    assert next_brief(agent) is None
    assert "first-word" not in str(Rule.objects.values_list("content").get())


def test_a_rule_does_not_put_its_secret_where_it_would_show(agent, operator):
    header = {"name": "api_key", "value": "the-old-one"}
    pages = rule_from(agent, operator, {"header": header}, patch={"header": {"value": "the-new-one"}})
    assert "the-new-one" not in pages
    assert next_brief(agent, header=header) == {"header": {"name": "api_key", "value": "the-new-one"}}
    assert next_brief(agent, header={"name": "colour", "value": "red"}) is None
