"""Tasks share the bytes of an attachment, which go when the last of them loses it."""

import threading
from datetime import timedelta
from functools import partial

import pytest
from django.db import connection, transaction

from escalations import clock
from escalations.models import Actor, Task
from escalations.models.attachments import Blob
from escalations.retention.actions import erase_task
from tests.retention.test_retention import erase, keep_for, sweep
from tests.support.attachments import attached, download, names
from tests.support.callers import at_once
from tests.support.servers import eventually

DONE = {"status": "done"}


def test_erasure_removes_the_bytes_with_the_last_task_that_has_them(agent, admin):
    cases = [agent.escalate(task_id=name, **attached("shared")) for name in ("one", "two")]
    agent.escalate(task_id="one", **attached("own"))
    for case in cases:
        admin.decide(case)
    erased = admin.read(cases[0])["attachments"]

    erase(admin, "one")
    assert names(admin, cases[0]) == []
    assert [download(admin, each).status_code for each in erased] == [404, 404]
    assert [blob.text for blob in Blob.objects.all()] == ["The log of shared"]
    assert download(admin, admin.read(cases[1])["attachments"][0]).content == b"The log of shared"

    erase(admin, "two")
    assert not Blob.objects.exists()


def test_retention_drops_only_the_old_ones_of_tasks_with_nothing_open(agent, admin):
    keep_for(admin, 30)
    question = {"kind": "question", "error": None}  # It has nothing else for retention to drop.
    old = agent.escalate(task_id="one", **question, **attached("old"))
    admin.decide(old)
    agent.attempt("two", result=DONE, **attached("shared"))
    still_open = agent.escalate(task_id="three", **attached("open"))
    with clock.set_to(clock.now() + timedelta(days=20)):
        recent = agent.escalate(task_id="one", **question, **attached("shared"))
        admin.decide(recent)

    sweep(31)
    assert [names(admin, case) for case in (old, still_open, recent)] == [[], ["open"], ["shared"]]
    assert {blob.text for blob in Blob.objects.all()} == {"The log of open", "The log of shared"}
    sweep(51)
    assert [blob.text for blob in Blob.objects.all()] == ["The log of open"]


def overlap(first, second):
    """Run `second` while the transaction of `first` is open, and commit that once `second` waits or is done."""
    has_acted = threading.Event()
    is_done = threading.Event()

    def second_is_waiting():
        if connection.vendor == "sqlite":  # It has one writer at a time.
            return True
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))")
            return cursor.fetchone()

    def run_first():
        with transaction.atomic():
            first()
            has_acted.set()
            eventually(lambda: is_done.is_set() or second_is_waiting())

    def run_second():
        assert has_acted.wait(30)
        second()
        is_done.set()

    at_once(run_first, run_second)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("order", [("erase", "report"), ("report", "erase"), ("erase", "erase other")], ids=", ".join)
def test_an_erasure_that_overlaps_another_user_of_the_file_leaves_it_only_if_it_is_needed(order, agent):
    def eraser(name):
        agent.attempt(name, result=DONE, **attached("shared"))
        return partial(erase_task, Task.objects.get(name=name), Actor.command())

    overlap(*(partial(agent.escalate, **attached("shared")) if step == "report" else eraser(step) for step in order))

    expected = ["The log of shared"] if "report" in order else []
    assert [blob.text for blob in Blob.objects.all()] == expected
    assert [download(agent, agent.read(case)["attachments"][0]).text for case in agent.listed()] == expected
