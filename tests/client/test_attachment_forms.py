"""The forms that `attachments` and `links` can take, and what the client sends for each."""

import asyncio
import base64
import io
import os
import threading
import zipfile
from pathlib import Path

import httpx
import pytest
from pydantic_ai import BinaryContent

from agency_client import Decision, Finish, Handoff, Team, current_attempt
from agency_client.testing import FakeAgency, FakeAsyncAgency

from .helpers import png

PNG = png()
ENCODED = base64.b64encode(PNG).decode()
LOG = {"name": "test.log", "text": "1 failed é\n"}
SHOT = {"name": "page.png", "base64": ENCODED}
URL = "https://ci.example/runs/7"
CI = {"title": "CI", "url": URL}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("test.log").write_bytes(LOG["text"].encode())
    Path("page.png").write_bytes(PNG)


def sent(**fields):
    agency = FakeAgency()
    warnings = agency.escalate("Fix the build", error="Failed", **fields).warnings
    return agency.reports[0], warnings


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (Path("test.log"), [LOG]),
        ([Path("test.log"), None, Path("page.png")], [LOG, SHOT]),
        ((Path("test.log"), Path("page.png")), [LOG, SHOT]),
        (PNG, [{"base64": ENCODED}]),
        ("It failed.", [{"text": "It failed."}]),
        (("page.png", bytearray(PNG)), [SHOT]),
        ([("test.log", LOG["text"], "text/x-log")], [LOG | {"content_type": "text/x-log"}]),
        ({"test.log": LOG["text"], "page.png": Path("page.png")}, [LOG, SHOT]),
        ({"where": "test.log"}, [{"name": "where", "text": "test.log"}]),
        ({"empty.log": b""}, [{"name": "empty.log", "text": ""}]),
        (LOG, [LOG]),
        ([LOG, SHOT], [LOG, SHOT]),
        ({"path": Path("test.log")}, [LOG]),
        ({"path": "test.log", "content": "Edited"}, [{"path": "test.log", "text": "Edited"}]),
        ({"name": "other", "path": Path("page.png")}, [SHOT | {"name": "other"}]),
        ({"name": "test.log", "text": LOG["text"].encode()}, [LOG]),
        ({"name": "page.png", "base64": base64.b64encode(PNG)}, [SHOT]),
        ({"name": "page.png", "base64": PNG}, [SHOT]),
        ({"filename": "page.png", "content": PNG}, [SHOT]),
        (("page.png", io.BytesIO(PNG)), [SHOT]),
        (("test.log", io.StringIO(LOG["text"])), [LOG]),
        (BinaryContent(PNG, media_type="image/png"), [{"base64": ENCODED}]),
    ],
)
def test_each_form_of_attachment_is_sent_as_the_api_takes_it(given, expected):
    report, warnings = sent(attachments=given)
    assert (report["attachments"], warnings) == (expected, ())


def test_a_glob_is_a_list_of_paths():
    assert sent(attachments=Path().glob("*.png"))[0]["attachments"] == [SHOT]


@pytest.mark.parametrize("mode", ["w", "w+", "a", "ab", "wb+"])
def test_a_file_that_is_being_written_is_sent_whole_and_can_be_written_further(mode):
    line = b"one\n" if "b" in mode else "one\n"
    with Path("new.log").open(mode) as file:
        file.write(line)
        assert sent(attachments=file)[0]["attachments"] == [{"name": "new.log", "text": "one\n"}]
        file.write(line)
    assert sent(attachments=file)[0]["attachments"] == [{"name": "new.log", "text": "one\none\n"}]


def test_a_text_file_is_read_in_its_own_encoding():
    Path("test.log").write_bytes(LOG["text"].encode("latin-1"))
    with Path("test.log").open(encoding="latin-1") as file:
        assert sent(attachments=[file])[0]["attachments"] == [LOG]


def test_the_name_of_an_archive_member_is_never_read_as_a_path():
    with zipfile.ZipFile(io.BytesIO(), "w") as archive:
        archive.writestr("test.log", "archived")
        with archive.open("test.log") as member:
            assert sent(attachments=member)[0]["attachments"] == [{"name": "test.log", "text": "archived"}]
    assert [item["name"] for item in sent(attachments=member)[0]["attachments"]] == ["left-out.txt"]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (Path("missing.png"), "left out missing.png: [Errno 2] No such file"),
        (Path(), "not a regular file"),
        (Path("pipe"), "not a regular file"),
        ("page.png", "never read as a path. Pass Path('page.png')"),
        ("build log", "never read as a path"),
        ({"path": "page.png", "size": 70}, "never read as a path"),
        (("page.png", None), "not NoneType"),
        (object(), "not object"),
        (map(int, "x"), "invalid literal"),
    ],
)
def test_an_unusable_attachment_is_named_to_the_agent_and_the_operator(bad, reason, caplog):
    os.mkfifo("pipe")
    Path("build log").touch()
    report, [warning] = sent(attachments=[Path("test.log"), bad])
    good, note = report["attachments"]
    assert (report["error"], good, note["name"]) == ("Failed", LOG, "left-out.txt")
    assert all(reason in text for text in (warning, note["text"], caplog.text))


@pytest.mark.parametrize("value", [3, True, 1.5, {}, {"count": 3}, [1, {"name": "a", "url": "b"}]])
def test_json_in_no_known_form_is_sent_as_it_is(value):
    report, _ = sent(attachments=value, links=value, trace_id=value)
    assert (report["attachments"], report["links"], report["trace_id"]) == (value, value, value)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (URL, [URL]),
        (httpx.URL(URL), [URL]),
        ((URL, URL), [URL, URL]),
        (("CI", URL), [CI]),
        ([(URL, "CI"), None, URL], [CI, URL]),
        (CI, [CI]),
        ({"CI": URL, "PR": None}, [CI]),
    ],
)
def test_each_form_of_link_is_sent_as_the_api_takes_it(given, expected):
    assert sent(links=given)[0]["links"] == expected


def test_the_files_of_earlier_attempts_go_with_the_report():
    attempts = [{"error": "One", "attachments": [Path("page.png")]}, {"error": "Two", "attachments": [{"path": "a"}]}]
    report, _ = sent(attempts=attempts, attachments=LOG)
    assert (report["attempts"], report["attachments"]) == ([{"error": "One"}, attempts[1]], [SHOT, LOG])


def test_what_work_attaches_goes_with_that_attempt_after_the_runs_own():
    def work(brief):
        Path("test.log").write_text(f"Attempt {len(agency.reports) + 1}")
        if not agency.reports:
            current_attempt().attach(Path("page.png"))
            current_attempt().link(URL, "CI")
            Path("page.png").unlink()
            raise TimeoutError

    agency = FakeAgency(verdicts=["retry"])
    agency.run("Browse", work, attachments=[Path("test.log")], links=URL)
    assert [(report["attachments"], report["links"]) for report in agency.reports] == [
        ([LOG | {"text": "Attempt 1"}, SHOT], [URL, CI]),
        ([LOG | {"text": "Attempt 2"}], [URL]),
    ]


def test_a_question_inside_work_shows_the_attempts_attachments_unless_it_has_its_own():
    def work(brief):
        current_attempt().attach("page.png", PNG)
        agency.ask("This one?")
        agency.request_approval("merge", attachments=LOG)
        agency.ask("Unrelated?", brief="Another task")

    agency = FakeAgency()
    agency.run("Browse", work)
    assert [report.get("attachments") for report in agency.reports] == [[SHOT], [LOG], None, [SHOT]]


def test_a_members_failure_has_the_teams_attachments_and_its_own():
    def browser(brief):
        current_attempt().attach("page.png", PNG)
        raise TimeoutError

    agency = FakeAgency([Decision.resolve("skipped")])
    team = Team(lambda brief, turns: Finish() if turns else Handoff("browser"), {"browser": browser})
    agency.run("Shop", team, task_id="team", attachments=LOG, links=[CI])
    assert [(each["attachments"], each["links"]) for each in agency.reports] == [([LOG, SHOT], [CI]), ([LOG], [CI])]


def test_the_async_client_reads_files_off_the_event_loop():
    class Stream:
        def read(self):
            return threading.current_thread().name

    async def escalate():
        case = await FakeAsyncAgency().escalate("Fix it", attachments={"thread": Stream()}, transcript=["Hi"])
        return await case.fetch_attachment("thread"), await case.fetch_transcript()

    thread, transcript = asyncio.run(escalate())
    assert (thread.startswith(b"asyncio"), transcript) == (True, ["Hi"])


def test_a_report_is_sent_after_the_loops_threads_have_shut_down():
    async def escalate():
        await asyncio.get_running_loop().shutdown_default_executor()
        return await FakeAsyncAgency().escalate("Fix it", attachments=Path("test.log"))

    assert asyncio.run(escalate()).attachments[0]["name"] == "test.log"
