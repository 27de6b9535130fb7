"""Tasks share the bytes of an attachment, which go when the last of them loses it."""

from datetime import timedelta
from functools import partial

import pytest

from escalations import clock
from escalations.models import Actor, Task
from escalations.models.attachments import Blob
from escalations.retention.actions import erase_task
from tests.retention.test_retention import erase, keep_for, sweep
from tests.support.attachments import attached, download, names
from tests.support.callers import at_once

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


@pytest.mark.django_db(transaction=True)
def test_erasures_and_reports_that_share_files_can_run_at_once(make_agent):
    first, second = make_agent("first"), make_agent("second")
    for round in range(8):
        files = [{"name": name, "text": f"{name} {round}"} for name in "abc"]
        for name in ("x", "y"):
            first.attempt(f"{name}{round}", result=DONE, attachments=files)
        erasures = [partial(erase_task, Task.objects.get(name=f"{name}{round}"), Actor.command()) for name in "xy"]
        if round % 4 == 0:
            before = Blob.objects.count()
            at_once(*erasures)
            assert Blob.objects.count() == before - 3
            continue
        reports = [partial(first.escalate, attachments=files), partial(second.escalate, attachments=files[::-1])]
        case, *_ = at_once(*reports, *erasures)
        stored = [download(first, each).text for each in first.read(case)["attachments"]]
        assert stored == [file["text"] for file in files]
