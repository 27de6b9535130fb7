"""`EscalatingTask`, with a real server, Redis and prefork workers."""

import json
import os
import shlex
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from celery import Celery, chord
from celery.exceptions import ChordError

from agency_client import Aborted, Agency, Decision, Handoff, Withdrawn
from agency_client._celery.delivery import _is_unsafe
from agency_client.celery import EscalatingTask
from tests.support import celery_tasks as tasks
from tests.support.servers import ROOT, eventually
from tests.system.test_workers import Redis

from . import docs

WAIT = 60


class Site:
    """A server, a broker and workers."""

    def __init__(self, server, broker, folder):
        self.server = server
        self.folder = folder
        self.workers = []
        self.operator = Agency(server.url, server.tokens["operator"])
        self.env = {
            **os.environ,
            "AGENCY_URL": server.url,
            "AGENCY_TOKEN": server.tokens["ledger-bot"],
            "REDIS_URL": broker.url,
            "PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "client", folder, os.environ.get("PYTHONPATH", "")])),
            "TEST_WORKER": "1",
            "NO_PROXY": "127.0.0.1",
        }
        self.env.pop("DJANGO_SETTINGS_MODULE", None)

    def start(self, command="celery -A tests.support.celery_tasks worker"):
        options = ["-c", "2", "-l", "info", "--without-mingle", "--without-gossip", "-n", uuid.uuid4().hex]
        with (self.folder / "workers.log").open("a") as log:
            arguments = [sys.executable, "-m", *shlex.split(command), *options]
            self.workers.append(subprocess.Popen(arguments, env=self.env, stdout=log, stderr=log, process_group=0))

    def kill(self):
        while self.workers:
            worker = self.workers.pop()
            with suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()
        with tasks.store() as client:  # Redis would hand a message to a dead worker's pending read.
            eventually(lambda: not client.info("clients")["blocked_clients"])

    def kill_at(self, step):
        with tasks.store() as client:
            client.set(f"kill:{step}", 1)

    def restart_once_killed(self):
        assert self.workers[0].wait(WAIT) == -signal.SIGKILL
        self.kill()
        self.start()

    def case(self, task_id):
        """Wait for the task's open escalation."""
        found = eventually(lambda: self.server.operator.listed(task_id=task_id, state="open"), WAIT)
        return self.operator.get(found[0]["id"])

    def parked(self, result):
        case = self.case(result.id)
        eventually(lambda: result.state == "ESCALATED" and result.info["escalation_id"] == case.id, WAIT)
        return case

    def wait_until_finished(self, task_id):
        body = {"task_id": task_id, "holder": "test", "renews": True}
        eventually(lambda: self.server.agent.post("/continuations/hold", body).json()["status"] == "finished", WAIT)

    def count_in_log(self, text):
        return (self.folder / "workers.log").read_text().count(text)


@pytest.fixture(scope="module")
def module_site(shared_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("celery")
    broker = Redis(folder)
    broker.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CELERY_BROKER_URL", broker.url)
        patch.setenv("CELERY_RESULT_BACKEND", broker.url)
        site = Site(shared_server, broker, folder)
        yield site
        site.kill()
        results = tasks.app.backend.result_consumer
        results.stop()
        results.cancel_for = lambda task_id: None  # A result that is collected later would reconnect.
        tasks.app.close()
    broker.stop()


@pytest.fixture
def site(module_site):
    if not module_site.workers:
        module_site.start()
    return module_site


@pytest.fixture
def key():
    return uuid.uuid4().hex


def logged(key):
    with tasks.store() as client:
        return [json.loads(entry) for entry in client.lrange(f"log:{key}", 0, -1)]


def outcome(result):
    eventually(result.ready, WAIT)
    return result.get(WAIT)


def amend(message=None, **arguments):
    return Decision.resubmit(patch={"arguments": arguments}, message=message)


def test_a_healthy_task_leaves_nothing_in_agency_whatever_it_returns(site, key):
    value = {"status": "blocked", "error": "No", "confidence": 0.1}
    result = tasks.echo.delay(key, value, ok=True)
    assert outcome(result) == value
    assert site.server.agent.post("/tasks/resume", {"task_id": result.id}).json()["ended"] is None


def test_decisions_made_while_every_worker_is_down_reach_tasks_chains_and_chords(site, key):
    jobs = {}
    for action in ("resubmit", "resolve", "abort", "withdraw"):
        for shape in ("single", "chain", "chord"):
            name = f"{key}-{action}-{shape}"
            first = tasks.divide.s(name, 8, 0).set(task_id=name).on_error(tasks.errback.s(f"{name}-error"))
            after = tasks.note.s(f"{name}-next")
            canvas = {"single": first, "chain": first | after, "chord": chord([tasks.divide.s(key, 9), first], after)}
            jobs[action, shape] = name, canvas[shape].delay()
    cases = {name: site.parked(tasks.app.AsyncResult(name)) for name, _ in jobs.values()}
    site.kill()
    decisions = {"resubmit": amend("Halve it", by=2), "resolve": Decision.resolve(4), "abort": Decision.abort("No")}
    for (action, _), (name, _) in jobs.items():
        if action == "withdraw":
            site.server.agent.post(f"/escalations/{cases[name].id}/withdraw", {})
        else:
            cases[name].decide(decisions[action])
    site.start()

    for (action, shape), (name, result) in jobs.items():
        site.wait_until_finished(name)
        if error := {"abort": Aborted, "withdraw": Withdrawn}.get(action):
            with pytest.raises((error, ChordError) if shape == "chord" else error):
                outcome(result)
            assert (logged(f"{name}-error"), logged(f"{name}-next")) == ([error.__name__], [])
        else:
            value = [9, 4] if shape == "chord" else 4
            assert outcome(result) == value
            assert logged(f"{name}-next") == ([] if shape == "single" else [value])
        assert logged(name) == [[8, 0, None]] + ([[8, 2, "Halve it"]] if action == "resubmit" else [])
    assert str(jobs["abort", "single"][1].result) == "The task was aborted: No"
    assert site.operator.get(cases[jobs["resubmit", "single"][0]].id).outcome == "worked"
    assert not site.count_in_log("has no task_id")


@pytest.mark.parametrize(
    ("step", "runs"),
    [("after collect", 1), ("after take", 1), ("in the task", 2), ("after attempts", 1), ("before finish", 1)],
)
def test_a_resubmit_survives_a_kill_and_its_chain_goes_on_once(site, key, step, runs):
    result = (tasks.divide.s(key, 8, 0) | tasks.note.s(f"{key}-next")).delay()
    case = site.parked(result.parent)
    site.kill_at(step)
    case.decide(amend("Halve it", by=2))
    site.restart_once_killed()
    site.wait_until_finished(result.parent.id)
    assert logged(key)[1:] == [[8, 2, "Halve it"]] * runs
    assert outcome(result) == 4
    assert logged(f"{key}-next") == [4]


def test_a_kill_between_reporting_and_parking_loses_nothing(site, key):
    site.kill_at("after attempts")
    result = tasks.divide.delay(key, 8, 0)
    site.restart_once_killed()
    site.case(result.id).decide(Decision.resolve(3))
    assert outcome(result) == 3
    assert len(logged(key)) == 1


def test_a_write_whose_worker_was_killed_goes_to_a_person(site, key):
    site.kill_at("in the task")
    result = tasks.pay.delay(key)
    site.restart_once_killed()
    case = site.parked(result)
    assert (case.reason, case.attempts[-1]["error"]["type"]) == ("unsafe_retry", "WorkerLostError")
    assert logged(key) == ["paid"]


def test_copies_of_a_message_and_two_workers_run_a_resubmit_and_its_next_step_once(site, key):
    site.start()

    def send_copy():
        dropped = site.count_in_log(f"Dropped a second delivery of task {key}")
        (tasks.divide.s(key, 8, 0).set(task_id=key) | tasks.note.s(f"{key}-next")).delay()
        eventually(lambda: site.count_in_log(f"Dropped a second delivery of task {key}") > dropped)

    result = (tasks.divide.s(key, 8, 0).set(task_id=key) | tasks.note.s(f"{key}-next")).delay()
    case = site.parked(result.parent)
    send_copy()
    assert result.parent.state == "ESCALATED"
    case.decide(amend(by=2, pause=3))  # Longer than a lease.
    eventually(lambda: len(logged(key)) == 2)
    assert result.parent.state == "STARTED"
    send_copy()
    assert outcome(result) == 4
    site.wait_until_finished(key)
    send_copy()
    assert (len(logged(key)), logged(f"{key}-next")) == (2, [4])
    second = site.workers.pop()
    second.terminate()
    assert second.wait(WAIT) == 0


def test_an_operator_cannot_change_what_runs_and_a_misfit_goes_back_with_the_reason(site, key):
    result = tasks.divide.delay(key, 8, 0)
    assert site.parked(result).brief == {"task": "divide", "arguments": {"key": key, "amount": 8, "by": 0, "pause": 0}}
    for decision, reason in [
        (amend(bye=2), "unexpected keyword argument 'bye'"),
        (amend(bye=None, amount=None), "missing a required argument: 'amount'"),
        (Decision.resubmit(patch={"arguments": "all"}), "`arguments` must be an object"),
        (Decision.resubmit(handoff=Handoff("billing-bot")), "can't be handed off"),
    ]:
        site.parked(result).decide(decision)
        assert reason in site.parked(result).attempts[-1]["result"]["blockers"][0]
    arguments = {"key": key, "amount": 8, "by": 4}
    site.parked(result).decide(Decision.resubmit({"task": "pay", "arguments": arguments, "options": {"queue": "x"}}))
    assert outcome(result) == 2
    assert logged(key) == [[8, 0, None], [8, 4, None]]


def test_amended_arguments_and_the_result_keep_their_types(site, key):
    value = {"at": datetime(2027, 1, 1, tzinfo=UTC), "price": Decimal("1.10"), "id": uuid.uuid4(), "error": b"\xff"}
    result = tasks.echo.delay(key, value)
    site.parked(result).decide(amend(ok=True, value={"at": "soon"}))
    case = site.parked(result)
    assert "`value.at` can't be read as a datetime" in case.attempts[-1]["result"]["blockers"][0]
    case.decide(amend(value={"at": "2027-02-03T00:00:00+00:00", "price": "2.20"}))
    assert outcome(result) == value | {"at": datetime(2027, 2, 3, tzinfo=UTC), "price": Decimal("2.20")}


def test_an_argument_that_is_not_json_is_passed_on_as_it_was(site, key):
    result = tasks.echo.apply_async([key, {(1, 2): {3j}}], serializer="literal")
    site.parked(result).decide(amend(ok=""))
    site.parked(result).decide(Decision.resolve(message="Skip it"))
    assert outcome(result) is None
    assert logged(key) == ["{(1, 2): {3j}}"] * 2


def test_every_kind_of_parameter_can_be_amended(site):
    result = tasks.spread.delay(1, 2, 3, 4, colour="red")
    case = site.parked(result)
    assert case.brief["arguments"] == {"first": 1, "second": 2, "*args": [3, 4], "colour": "red"}
    case.decide(amend(second=5, ok=True, **{"*args": [6]}))
    assert outcome(result) == [1, 5, [6], {"colour": "red", "ok": True}]


def test_a_resubmit_outlives_expires(site, key):
    outcome(tasks.divide.delay(key, 1))
    result = tasks.divide.apply_async([key, 8, 0], {"pause": 1}, expires=1)
    site.parked(result).decide(amend(by=2, pause=0))
    assert outcome(result) == 4


def test_triages_retries_hold_no_worker_and_no_message(site, key):
    waiting = [tasks.flaky.delay(f"{key}-{number}", 3000) for number in range(3)]
    eventually(lambda: all(result.state == "RETRY" for result in waiting))
    assert outcome(tasks.flaky.delay(key)) == "recovered"
    first, second = logged(key)
    assert second - first >= 1
    with tasks.store() as client:
        assert not any(result.id.encode() in held for held in client.hvals("unacked") for result in waiting)


def test_celerys_own_retries_come_first_and_start_again_after_a_resubmit(site, key):
    result = tasks.autoretried.delay(key)
    site.parked(result).decide(amend(ok=True))
    assert outcome(result) == "done"
    assert logged(key) == [[0, False], [1, False], [0, True], [1, True]]


def test_retry_may_change_a_resubmits_arguments(site, key):
    result = tasks.control.delay(key, "fail")
    site.parked(result).decide(amend(how="retry"))
    assert outcome(result) == "returned"
    assert logged(key) == ["fail", "retry", "return"]


@pytest.mark.parametrize("how", ["ignore", "reject", "throws"])
def test_celerys_own_signals_pass(site, key, how):
    first = tasks.control.delay(key, how)
    resubmitted = tasks.control.delay(key, "fail")
    site.parked(resubmitted).decide(amend(how=how))
    site.wait_until_finished(resubmitted.id)
    assert logged(key).count(how) == 2
    assert [len(site.server.operator.listed(task_id=result.id)) for result in (first, resubmitted)] == [0, 1]


def test_a_replacement_escalates_as_a_task_of_its_own(site, key):
    result = tasks.control.delay(key, "fail")
    site.parked(result).decide(amend(how="replace"))
    site.case(f"{result.id}/1").decide(amend(by=2))
    assert outcome(result) == 4


def test_a_hard_time_limit_and_a_lost_child_are_triaged(site, key):
    results = {
        "TimeLimitExceeded": tasks.crash.apply_async([key, "hang"], link_error=tasks.errback.s(f"{key}-error")),
        "WorkerLostError": tasks.crash.apply_async([key, "die"], time_limit=30),
    }
    for error, result in results.items():
        case = site.parked(result)
        assert case.attempts[0]["error"]["type"] == error
        case.decide(amend(how="live"))
        assert outcome(result) == "survived"
    assert logged(f"{key}-error") == []


def test_an_approval_inside_a_task_frees_the_worker(site, key):
    result = tasks.approved.delay(key)
    site.parked(result).decide(Decision.resubmit())
    assert outcome(result) is True
    assert logged(key) == [{"amount": 5}]


def test_a_result_with_low_confidence_waits_for_a_person(site, key):
    result = tasks.unsure.delay(key)
    case = site.parked(result)
    assert case.reason == "low_confidence"
    case.decide(Decision.resolve("a fact"))
    assert outcome(result) == "a fact"
    accepted = tasks.unsure.delay(key)
    site.server.operator.decide({"id": site.parked(accepted).id}, "resolve", accept=True)
    assert outcome(accepted) == "a guess"


def test_a_task_revoked_while_parked_stays_revoked(site, key):
    result = tasks.divide.delay(key, 8, 0)
    case = site.parked(result)
    tasks.app.control.revoke(result.id, reply=True, limit=1, timeout=WAIT)
    case.decide(amend(by=2))
    site.wait_until_finished(result.id)
    assert (result.state, len(logged(key))) == ("REVOKED", 1)


def test_while_agency_is_down_healthy_tasks_run_and_failures_wait(site, key):
    site.server.stop()
    try:
        failing = tasks.divide.delay(key, 8, 0)
        browsing = tasks.browse.delay(key)
        eventually(lambda: site.count_in_log(f"Task {failing.id} waits for Agency") > 1)
        eventually(lambda: site.count_in_log(f"Task {browsing.id} waits for Agency"))
        assert outcome(tasks.divide.delay(f"{key}-healthy", 8, 2)) == 4
        assert outcome(tasks.pay.delay(f"{key}-healthy")) is None
    finally:
        site.server.start()
    case = site.parked(failing)
    assert case.attempts[0]["error"]["type"] == "PermissionError"
    assert len(logged(key)) == 1
    late = site.parked(browsing)
    assert late.links == [{"title": "Cart", "url": "https://shop.example/cart"}]
    assert b"a later delivery" in late.fetch_attachment("left-out.txt")


def test_what_a_task_attaches_comes_with_its_failure(site, key):
    case = site.parked(tasks.browse.delay(key))
    assert [item["name"] for item in case.attachments] == ["page.html"]
    assert case.fetch_attachment("page.html") == b"<h1>Forbidden</h1>"
    assert case.links == [{"title": "Cart", "url": "https://shop.example/cart"}]


def test_a_soft_time_limit_that_expires_while_agency_is_down_does_not_fail_a_resubmit(site, key):
    result = tasks.limited.apply_async([key], link_error=tasks.errback.s(f"{key}-error"))
    site.parked(result).decide(amend(ok=True))
    eventually(lambda: len(logged(key)) == 2)
    site.server.stop()
    try:
        tasks.log(f"{key}-go", True)
        eventually(lambda: site.count_in_log(f"exceeded for limited[{result.id}]"))
    finally:
        site.server.start()
    assert outcome(result) == "in time"
    assert (logged(key), logged(f"{key}-error")) == ([False, True], [])


def test_eager_and_direct_calls_only_run_the_function(module_site, key):
    assert tasks.divide(key, 8, 2) == tasks.divide.apply([key, 8, 2]).get() == 4
    with pytest.raises(PermissionError):
        tasks.divide(key, 8, 0)
    assert isinstance(tasks.divide.apply([key, 8, 0]).result, PermissionError)


def test_a_misspelt_report_field_is_refused():
    app = Celery(set_as_current=False)
    with pytest.raises(TypeError, match="can't have 'operaton'"):
        app.task(base=EscalatingTask, report_fields={"operaton": "pay"}, shared=False, lazy=False)(tasks.refuse)


def test_a_worker_without_a_token_does_not_start(module_site):
    command = [sys.executable, "-m", "celery", "-A", "tests.support.celery_tasks", "worker", "-c", "1"]
    ended = subprocess.run(command, env=module_site.env | {"AGENCY_TOKEN": ""}, capture_output=True, timeout=WAIT)
    assert ended.returncode
    assert b"set AGENCY_TOKEN" in ended.stderr


def test_the_recipe(module_site):
    site = module_site
    site.kill()
    stand_in = "class payments:\n    def refund(order, note):\n        assert note, 'HTTP 503'\n        return note"
    code = [docs.block("celery.md", "Setting up"), docs.block("celery.md", "Options"), stand_in]
    (site.folder / "shop.py").write_text("\n".join(code))
    site.start(docs.block("celery.md", "Setting up", "sh"))
    result = tasks.app.send_task("shop.convert", [8, "GPB"])
    refund = tasks.app.send_task("shop.refund", [7])
    case = site.parked(result)
    assert json.loads(docs.block("celery.md", "Setting up", "json")).items() <= case.brief.items()
    assert (result.info["url"], case.attempt_count) == (case.url, 2)
    case.decide(amend(currency="GBP"))
    case = site.parked(refund)
    assert (case.reason, case.severity) == ("unsafe_retry", "high")
    case.decide(Decision.resubmit(message="Not paid yet"))
    assert (outcome(result), outcome(refund)) == (10, "Not paid yet")
    site.kill()


def test_a_failed_request_names_its_dependency(site):
    case = site.parked(tasks.forbidden.delay("https://api.example.com/v1"))
    assert case.attempts[0]["operation"] == {"name": "fetch", "dependency": "api.example.com"}
    case.decide(Decision.abort("No access"))


@pytest.mark.parametrize(
    "operation",
    [
        {"Effect": "Write"},
        {"effect": "read", "EFFECT": "destructive"},
        {"effect": "write", "Idempotent": True},
        {"effect": "write", "idempotent": True, "Idempotent": "false"},
        "pay",
    ],
    ids=str,
)
def test_a_worker_agrees_with_the_server_on_which_writes_are_unsafe(agent, operation):
    verdict = agent.attempt(error="503 Service Unavailable", operation=operation)
    assert _is_unsafe(operation) == (verdict["action"] == "escalate")
