"""Where schema checks run: outside transactions, in a few reusable processes that callers share fairly."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from django.db import connection

from escalations.lib.json import schema_checkers, schema_worker
from tests.support.callers import FAILURE, case_path
from tests.support.incidents import after_duty, save_rule, start, text
from tests.support.schemas import INVOICE, INVOICE_SCHEMA
from tests.support.servers import eventually

BACKTRACKING = {"pattern": "^(a+)+$"}
NEAR_MISS = "a" * 64 + "!"


def new(schema):
    """A schema that no cache has seen."""
    return schema | {"title": uuid.uuid4().hex}


def runaway():
    levels = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 9} for n in range(30)} | {"d30": {}}
    return new({"$defs": levels, "$ref": "#/$defs/d0"})


def report(agent, schema):
    return agent.post("/escalations", FAILURE | {"result_schema": schema})


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def checker_processes(parent):
    found = []
    for child in parent.children(recursive=True):
        try:
            if schema_worker.__name__ in child.cmdline():
                found.append(child)
        except psutil.NoSuchProcess:
            continue
    return found


def rule_that_resolves(agent, operator, result):
    first = agent.escalate()
    operator.decide(first, "resolve", result=result)
    return save_rule(operator, first)


@pytest.fixture(autouse=True)
def _nobody_is_confined(monkeypatch):
    monkeypatch.setattr(schema_checkers, "_confined_until", {})


@pytest.fixture
def take_all_checkers(monkeypatch):
    def take(caller="agent 0"):
        monkeypatch.setattr(schema_checkers, "_MAX_WAIT_SECONDS", 0)
        for checker in checkers:
            checker.caller = caller

    checkers = schema_checkers._shared + schema_checkers._for_confined
    yield take
    take(None)


def test_new_schemas_and_results_reuse_a_process(agent, operator):
    agent.escalate(result_schema=new(INVOICE_SCHEMA))
    running = checker_processes(psutil.Process())
    for _ in range(3):
        operator.decide(agent.escalate(result_schema=new(INVOICE_SCHEMA)), "resolve", result=INVOICE)
    assert running
    assert checker_processes(psutil.Process()) == running


def test_a_killed_process_is_replaced(agent):
    agent.escalate(result_schema=new(INVOICE_SCHEMA))
    for process in checker_processes(psutil.Process()):
        process.kill()
        process.wait(10)
    assert report(agent, new(INVOICE_SCHEMA)).status_code == 201


@pytest.mark.django_db(transaction=True)
def test_no_check_runs_inside_a_transaction(agent, operator, make_agent, monkeypatch):
    def run(request, run=schema_checkers.run):
        in_transaction.append(connection.in_atomic_block)
        return run(request)

    in_transaction = []
    monkeypatch.setattr(schema_checkers, "run", run)
    supervisor = make_agent("supervisor")
    supervised = make_agent("supervised", supervisor=supervisor).escalate(result_schema=new(INVOICE_SCHEMA))
    by_api, by_batch = (agent.escalate(result_schema=new(INVOICE_SCHEMA)) for _ in range(2))
    by_page = agent.escalate(result_schema=new({"type": "string", "pattern": "^INV"}))
    resolve = {"action": "resolve", "result": INVOICE}

    assert supervisor.post(f"/escalations/{supervised['id']}/decision", resolve, key="1").status_code == 201
    assert operator.post(f"/escalations/{by_api['id']}/decision", resolve, key="2").status_code == 201
    assert start(operator, [by_batch], **resolve)["decided"] == [by_batch["id"]]
    sent = operator.pages.post(f"{case_path(by_page)}decide/", {"action": "resolve", "result": "INV-1"})
    assert sent.status_code == 302
    save_rule(operator, by_api)
    by_rule = agent.post("/escalations", FAILURE | {"result_schema": new(INVOICE_SCHEMA)}, key="3").json()
    assert by_rule["decision"]["decided_by"]["type"] == "rule"
    assert set(in_transaction) == {False}


@pytest.mark.parametrize(
    "fields", [{}, {"error": None, "attempts": [{"error": "Timed out"}, {"error": FAILURE["error"]}]}]
)
def test_a_rule_resolves_only_if_its_result_meets_the_schema(agent, operator, fields):
    rule_that_resolves(agent, operator, INVOICE)
    assert agent.escalate(result_schema=new(INVOICE_SCHEMA), **fields)["decision"]["result"] == INVOICE
    assert agent.escalate(result_schema=new(INVOICE_SCHEMA) | {"required": ["due"]}, **fields)["decision"] is None


@pytest.mark.usefixtures("short_schema_checks")
def test_a_rule_leaves_a_runaway_schema_to_people(agent, operator):
    rule_that_resolves(agent, operator, NEAR_MISS)
    assert agent.escalate(result_schema=new(BACKTRACKING))["state"] == "open"


def test_a_report_gets_503_while_every_process_is_taken_and_can_be_sent_again(agent, take_all_checkers):
    schema = new(INVOICE_SCHEMA)
    take_all_checkers()
    refused = report(agent, schema)
    assert (refused.status_code, refused["Retry-After"]) == (503, "2")
    assert agent.listed() == []
    take_all_checkers(None)
    assert report(agent, schema).status_code == 201


def test_a_page_gets_503_while_every_process_is_taken(agent, operator, take_all_checkers):
    escalation = agent.escalate(result_schema=new({"type": "string"}))
    take_all_checkers()
    refused = operator.pages.post(f"{case_path(escalation)}decide/", {"action": "resolve", "result": "INV-1"})
    assert (refused.status_code, refused["Retry-After"]) == (503, "2")


def test_a_batch_waits_for_a_process_rather_than_skip_a_member(agent, operator, take_all_checkers):
    escalation = agent.escalate(result_schema=new(INVOICE_SCHEMA))
    take_all_checkers()
    batch = start(operator, [escalation], action="resolve", result=INVOICE)
    assert after_duty(operator, batch)["remaining"] == [escalation["id"]]
    take_all_checkers(None)
    assert after_duty(operator, batch)["decided"] == [escalation["id"]]


@pytest.mark.usefixtures("short_schema_checks")
def test_a_batch_of_runaway_schemas_leaves_most_of_them_to_the_duty(agent, operator):
    escalations = [agent.escalate(result_schema=new(BACKTRACKING)) for _ in range(3)]
    batch = start(operator, escalations, action="resolve", result=NEAR_MISS)
    assert batch["remaining"] == [escalations[2]["id"]]
    assert list(after_duty(operator, batch)["skip_reasons"].values()) == ["result_unfit"] * 3


def test_a_backtest_says_what_it_could_not_check(agent, operator, take_all_checkers):
    first = agent.escalate()
    operator.decide(first, "resolve", result=INVOICE)
    agent.escalate(result_schema=new(INVOICE_SCHEMA))
    take_all_checkers()
    assert text(operator.page(f"{case_path(first)}rule/"), "#unchecked").startswith("1 more couldn’t be checked")


def test_an_agent_with_runaway_schemas_gets_429_while_another_is_served(server):
    parent = psutil.Process(server.process.pid)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(report, server.agent, runaway())
        [process] = eventually(lambda: checker_processes(parent))
        eventually(lambda: process.cpu_times().user > 0.6)
        process.suspend()  # So that the check is still running, however slow this machine is.
        try:
            refused = report(server.agent, runaway())
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "2")
            assert report(server.caller("billing-bot"), new(INVOICE_SCHEMA)).status_code == 201
        finally:
            process.resume()
        assert "too much time" in running.result().json()["detail"]


@pytest.mark.usefixtures("short_schema_checks")
def test_agents_with_runaway_schemas_share_one_process(agent, make_agent):
    assert report(agent, runaway()).status_code == 422
    [confined] = schema_checkers._for_confined
    confined.caller = "agent 0"
    try:
        assert report(agent, runaway()).status_code == 503
        assert report(make_agent("other-bot"), new(INVOICE_SCHEMA)).status_code == 201
    finally:
        confined.caller = None
    assert report(agent, new(INVOICE_SCHEMA)).status_code == 201


def test_the_processes_end_when_the_server_is_killed(server):
    server.agent.escalate(result_schema=INVOICE_SCHEMA)
    [process] = checker_processes(psutil.Process(server.process.pid))
    process.parent().kill()
    eventually(lambda: not is_alive(process))
