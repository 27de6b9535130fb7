"""Attachments, links and traces, from the client to a real server and back."""

import asyncio
import base64
import io
import os
import subprocess
import sys
import uuid
from types import SimpleNamespace

import httpx
import pydantic_ai
import pytest
from opentelemetry.sdk.trace import TracerProvider

from agency_client import Agency, AsyncAgency, Decision, Parked, Refused, current_attempt
from agency_client import pydantic_ai as pydantic_adapter
from agency_client._io import BlockingIO
from escalations.lib.pictures import parse_picture
from tests.support.frameworks import FRAMEWORKS, Planner, PydanticAI

from . import docs
from .helpers import png

URL = "https://ci.example/runs/7"
tracer = TracerProvider(shutdown_on_exit=False).get_tracer("tests")


@pytest.fixture
def job():
    return uuid.uuid4().hex


@pytest.fixture
def requests(monkeypatch):
    """What the blocking client sends, through a proxy that refuses a body over `limit` bytes."""
    proxy = SimpleNamespace(sent=[], limit=float("inf"))
    send = BlockingIO.send

    async def forward(io, request):
        proxy.sent.append(request)
        return httpx.Response(413) if len(request.content) > proxy.limit else await send(io, request)

    monkeypatch.setattr(BlockingIO, "send", forward)
    return proxy


def refund(amount: int) -> str:
    """Refund the order."""
    return "refund ok"


def contents(case):
    return {item["name"]: case.fetch_attachment(item) for item in case.attachments}


def park(agent, agency, job, **fields):
    async def run():
        with pytest.raises(Parked) as parked:
            await agent.run(agency, job, "arun_agent", wait=False, **fields)
        return parked.value.escalation.id

    return agency.get(asyncio.run(run()))


def test_the_documented_run_shows_its_screenshot_log_and_links(agency, operator, tmp_path, monkeypatch):
    def check_out(page):
        (tmp_path / "browser.log").write_text("Clicked Pay\n")
        raise PermissionError("403 Forbidden")

    monkeypatch.chdir(tmp_path)
    operator.will(Decision.resolve("Ordered"))
    browser = SimpleNamespace(url="https://shop.example/cart", screenshot=png)
    with tracer.start_as_current_span("order") as span:
        docs.run("client.md", "Attachments and links", agency=agency, browser=browser, check_out=check_out)

    [case] = operator.seen
    assert contents(case) == {"browser.log": b"Clicked Pay\n", "page.png": png()}
    assert [link["title"] for link in case.links] == ["Order", "The page"]
    assert int(case.trace_id, 16) == span.get_span_context().trace_id


def test_a_supervisor_reads_the_transcript_and_attachments(live, operator, job):
    async def decide(case):
        return Decision.resolve([await case.fetch_transcript(), (await case.fetch_attachment("a.log")).decode()])

    transcript = [{"role": "user", "content": "Fix it"}]
    coder = Agency(token=live.tokens["coder"])
    case = coder.escalate("Fix it", task_id=job, error="Failed", transcript=transcript, attachments=("a.log", "Oops"))
    asyncio.run(AsyncAgency(token=live.tokens["planner"]).supervise(decide, timeout=0))
    assert case.wait(0).result == [transcript, "Oops"]


def test_what_is_missing_is_none_or_an_error_that_names_it(agency, live):
    case = agency.ask("Anything?", attachments={"a.log": "Oops"})
    assert case.fetch_transcript() is None
    with pytest.raises(KeyError, match=r"no attachment 'b\.log'\. It has \['a\.log'\]"):
        case.fetch_attachment("b.log")
    other = Agency(token=live.tokens["planner"]).ask("Mine?")
    with pytest.raises(Refused, match="404"):
        other.fetch_attachment(agency.get(case.id).attachments[0])


def test_an_attachment_is_fetched_from_the_configured_server_whatever_its_url_says(agency, requests):
    case = agency.get(agency.ask("This?", attachments={"a.log": "Oops"}).id)
    url = case.attachments[0]["url"].replace(agency.url, "https://public.invalid/agency")
    assert case.fetch_attachment({"url": url}) == b"Oops"
    assert all(str(request.url).startswith(f"{agency.url}/api/v1/") for request in requests.sent)


def test_an_oversized_log_keeps_its_end_and_an_oversized_video_is_left_out(agency, tmp_path):
    (tmp_path / "test.log").write_bytes(b"passed \xff\n" * 1_500_000 + b"AssertionError: 1 != 2\n")
    (tmp_path / "run.webm").write_bytes(bytes(11 * 1024 * 1024))
    files = [("page.png", png(6_000_000)), tmp_path / "test.log", tmp_path / "run.webm"]
    case = agency.escalate("Run the tests", error="Failed", attachments=files)

    stored = contents(agency.get(case.id))
    assert stored["test.log"].startswith("[… the start was trimmed …]\npassed".encode())
    assert stored["test.log"].endswith(b"AssertionError: 1 != 2\n")
    assert stored["page.png"] == png(6_000_000)
    assert b"left out run.webm" in stored["left-out.txt"]
    assert len(case.warnings) == 2


def test_a_stream_is_read_once_although_a_proxy_and_the_server_refuse_the_report(agency, requests, job):
    requests.limit = 100_000
    stream = SimpleNamespace(read=io.StringIO("passed\n" * 50_000 + "FAILED\n").read)
    fields = {"task_id": job, "attachments": {"test.log": stream}, "severity": "wrong"}
    with pytest.raises(Parked):
        agency.run("Test", lambda brief: {"status": "blocked", "blockers": ["No"]}, wait=False, **fields)
    assert agency.find(job).fetch_attachment("test.log").endswith(b"passed\nFAILED\n")


def test_json_in_no_known_form_gets_a_warning_and_stays_in_extra(agency):
    fields = {"attachments": {"count": 3}, "links": 7, "trace_id": "run-1"}
    case = agency.ask("Still works?", **fields)
    assert (len(case.warnings), agency.get(case.id).extra) == (3, fields)


@pytest.mark.parametrize("key", [None, "given"])
def test_a_restarted_process_finds_its_approval_despite_new_attachments_links_and_trace(agency, job, key):
    def request(number):
        with tracer.start_as_current_span("process"):
            fields = {"attachments": png(seed=number), "links": f"{URL}/{number}"} if number else {}
            return Agency().request_approval("refund", {"amount": 20}, task_id=job, key=key and job, **fields).id

    assert request(1) == request(2) == request(0)


def test_an_approval_that_the_released_client_requested_is_found_after_an_upgrade(agency, job, tmp_path):
    program = f"import agency_client; print(agency_client.Agency().request_approval('refund', task_id={job!r}).id)"
    environment = {**os.environ, "PYTHONPATH": str(docs.ROOT / "tests/releases/1.0.0/client.zip")}
    released = subprocess.check_output([sys.executable, "-c", program], env=environment, cwd=tmp_path, text=True)
    with tracer.start_as_current_span("process"):
        assert agency.request_approval("refund", task_id=job, attachments=png(), links=URL).id == released.strip()


@pytest.mark.parametrize("framework", FRAMEWORKS, ids=lambda framework: framework.__name__)
def test_an_agents_approval_shows_what_its_tools_attached_and_is_found_again(framework, agency, job):
    def look() -> str:
        """Look at the order."""
        current_attempt().attach("order.png", png())
        return "look ok"

    agent = framework(Planner([{"look": {}}, {"refund": {"amount": 20}}]), [look, refund], gated=["refund"])
    with tracer.start_as_current_span("first") as span:
        case = park(agent, agency, job, attachments={"notes.txt": "One"}, links=URL)
    assert contents(case) == {"notes.txt": b"One", "order.png": png()}
    assert (case.links[0]["url"], int(case.trace_id, 16)) == (URL, span.get_span_context().trace_id)
    with tracer.start_as_current_span("second"):
        assert park(agent, agency, job, attachments={"notes.txt": "Two"}).id == case.id


def test_a_picture_in_an_agents_conversation_is_stored_whole_and_restored(agency, operator, job):
    shot = pydantic_ai.BinaryContent(png(50_000), media_type="image/png")
    agent = PydanticAI(Planner([{"refund": {"amount": 20}}]), [refund], gated=["refund"])
    case = park(agent, agency, job, text=["What is on this page?", shot])
    stored = case.fetch_transcript()["messages"][0]["parts"][0]["content"][1]
    assert parse_picture(stored["data"]).decode() == shot.data

    operator.decide(case, Decision.resubmit())
    done = asyncio.run(
        pydantic_adapter.arun_agent(agency, agent.agent, "What is on this page?", task_id=job, wait=False)
    )
    assert done.result.all_messages()[0].parts[0].content[1].data == shot.data


def test_bytes_in_a_transcript_are_stored_as_a_picture(agency):
    case = agency.ask("This one?", transcript=[{"role": "user", "content": [{"image": {"bytes": png()}}]}])
    assert base64.b64decode(case.fetch_transcript()[0]["content"][0]["image"]["bytes"]) == png()
