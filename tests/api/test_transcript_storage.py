"""A task's large transcripts share their storage."""

import json
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from escalations import clock
from escalations.duties import DUTIES
from escalations.lib import chunking
from escalations.models import Task, Transcript, transcripts
from escalations.models.retention import Retention
from escalations.models.transcripts import TranscriptChunk
from tests.support.callers import case_path
from tests.support.growing import SHAPES, noise


def said(*seeds):
    return [{"role": "user", "content": f"word{seed} {noise(seed, 30_000)}"} for seed in seeds]


def stored_text():
    rows = [*Transcript.objects.values_list("text", "chunk_ids"), *TranscriptChunk.objects.values_list("text")]
    return "".join(str(value) for row in rows for value in row)


def latest(agent, task_id="one"):
    return agent.get("/tasks/transcript", task_id=task_id).json()["transcript"]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_version_comes_back_and_repeated_text_is_stored_once(agent, operator, shape):
    versions = [SHAPES[shape](step, 12_000) for step in range(8, 14)]
    for version in versions:
        agent.escalate(task_id="one", transcript=version)
    ids = Transcript.objects.order_by("pk").values_list("pk", flat=True)
    assert [operator.pages.get(f"/transcripts/{pk}/download/").json() for pk in ids] == versions
    assert len(stored_text()) < 2 * len(json.dumps(versions[-1], ensure_ascii=False))


@pytest.mark.parametrize("repeats", [1, 2_000])
def test_a_transcript_comes_back_exactly_as_sent(agent, repeats):
    messages = (f'{{"z":19.90,"a":[1e3,{2**70 + n}],"text":"\\u0000 \\ud800 é台😀 {n}"}}' for n in range(repeats))
    sent = f"[{','.join(messages)}]"
    agent.post("/escalations", f'{{"task_id":"one","brief":"Sync","transcript":{sent}}}'.encode())
    assert agent.get("/tasks/transcript", task_id="one").text == f'{{"transcript":{sent}}}'


@pytest.mark.parametrize("text", ["", "x", "x" * 50_000, "😀" * 50_000, "é台😀 " * 300_000], ids=len)
def test_chunks_are_whole_characters_of_a_bounded_size(text):
    chunks = list(chunking.split(text.encode()))
    assert "".join(chunk.decode() for chunk in chunks) == text
    assert all(256 <= len(chunk) < 33_000 for chunk in chunks[:-1])


def test_more_chunks_than_one_query_takes_are_written_read_and_deleted(agent, monkeypatch):
    monkeypatch.setattr(transcripts, "_VALUES_PER_QUERY", 7)
    for version in (said(1), said(1, 2)):
        agent.escalate(task_id="one", transcript=version)
    assert latest(agent) == said(1, 2)
    Transcript.objects.all().delete()
    assert stored_text() == ""


def test_a_transcript_is_split_before_the_reports_transaction(transactional_db, agent, monkeypatch):
    split = chunking.split
    in_transaction = []
    monkeypatch.setattr(
        chunking, "split", lambda data: in_transaction.append(connection.in_atomic_block) or split(data)
    )
    agent.post("/escalations", {"task_id": "one", "brief": "Sync", "transcript": said(1)}, key="one")
    assert (in_transaction, latest(agent)) == ([False], said(1))


def test_a_small_transcript_takes_one_statement_to_write_and_one_to_read(agent):
    with CaptureQueriesContext(connection) as queries:
        agent.escalate(task_id="one", transcript="Hello")
        assert latest(agent) == "Hello"
    statements = [query["sql"] for query in queries if "_transcript" in (query["sql"] or "")]
    assert [statement.split()[0] for statement in statements] == ["INSERT", "SELECT"]


def test_a_large_transcript_that_release_1_0_stored_whole_still_opens(agent):
    agent.escalate(task_id="one", transcript="Hello")
    with connection.cursor() as cursor:
        cursor.execute("UPDATE escalations_transcript SET content = %s", [json.dumps(said(1, 2))])
    assert latest(agent) == said(1, 2)


def test_an_erasure_leaves_no_chunk_and_spares_another_task_with_the_same_text(agent, admin):
    admin.decide(agent.escalate(task_id="one", transcript=said(1, 2)))
    agent.escalate(task_id="two", transcript=said(2))
    admin.pages.post(f"/tasks/{Task.objects.get(name='one').pk}/erase/", {"understood": "on"})
    assert set(TranscriptChunk.objects.values_list("task__name", flat=True)) == {"two"}
    assert latest(agent, "two") == said(2)


def test_retention_removes_the_text_that_only_old_versions_had(agent, queue):
    Retention.objects.create(queue=queue, days=30)
    agent.attempt("one", error="503 Service Unavailable", transcript=said(1, 2))
    assert "word1" in stored_text()
    with clock.set_to(clock.now() + timedelta(days=31)):
        agent.attempt("one", error="503 Service Unavailable", transcript=said(2, 3))
        DUTIES["retention"].run()
    assert "word1" not in stored_text()
    assert (Transcript.objects.count(), latest(agent)) == (1, said(2, 3))


def test_deleting_a_later_version_keeps_an_earlier_one(agent):
    for version in (said(1), said(1, 2)):
        agent.escalate(task_id="one", transcript=version)
    Transcript.objects.latest("pk").delete()
    assert ("word2" in stored_text(), latest(agent)) == (False, said(1))


@pytest.mark.parametrize(
    ("path", "status"), [("{case}", 200), ("/transcripts/{pk}/", 200), ("/api/v1{case}transcript", 404)]
)
def test_a_transcript_that_is_deleted_while_it_is_read_causes_no_error(agent, operator, monkeypatch, path, status):
    escalation = agent.escalate(transcript=said(1))
    path = path.format(case=case_path(escalation), pk=Transcript.objects.get().pk)
    join = transcripts._join_chunks

    def delete_and_join(ids):
        Transcript.objects.all().delete()
        return join(ids)

    monkeypatch.setattr(transcripts, "_join_chunks", delete_and_join)
    response = operator.pages.get(path, headers={"Authorization": f"Bearer {operator.token}"})
    assert (response.status_code, "word1" in response.text, Transcript.objects.count()) == (status, False, 0)
