"""What a transcript's rows show: Markdown, diffs, code, logs, pictures, approvals and bookkeeping."""

import base64
import json
import random

import pytest

from escalations.models import Transcript
from tests.desk.test_transcripts import exchange, link, texts, user_messages
from tests.support.callers import case_path

DIFF = "--- a/total.py\n+++ b/total.py\n@@ -1 +1 @@\n-round(each)\n+round(total)\n"
LOG = "\n".join("E   AssertionError: 10.01" if number == 1200 else f"test_{number} PASSED" for number in range(2000))
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(0).randbytes(2992)
ENCODED = base64.b64encode(PNG).decode()
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ENCODED}}


@pytest.fixture
def section_with(agent, operator):
    return lambda transcript: operator.page(case_path(agent.escalate(transcript=transcript))).css_first("#transcript")


def token_counts(count):
    return [{"type": "event_msg", "payload": {"type": "token_count", "info": f"n{number}"}} for number in range(count)]


def test_only_an_assistants_messages_are_markdown(section_with):
    text = "**Done** with `<b>` ![x](https://example.com/x.png)"
    said = [{"role": role, "content": text} for role in ("user", "assistant")]
    section = section_with([*said, *exchange(1, text, {"note": text})])
    assert texts(section, "strong") == texts(section, ".assistant .said strong") == ["Done"]
    assert texts(section, ".markdown-source code") == [text]
    assert not section.css("img")


def test_a_long_markdown_message_links_to_its_end(section_with, operator):
    section = section_with([{"role": "assistant", "content": "- **Step** done\n" * 2000 + "In short: no."}])
    assert "In short: no." in operator.page(link(section, "See it whole"), q="In short").css_first(".log").text()


def test_a_page_renders_a_bounded_amount_of_dense_markdown(section_with):
    section = section_with([{"role": "assistant", "content": "- a\n" * 2000}] * 5)
    assert 0 < len(section.css(".markdown li")) <= 1000
    assert link(section, "See it whole")
    assert link(section, "Earlier messages")


def test_an_assistants_diff_of_a_markdown_file_is_a_diff(section_with):
    diff = "--- a/README.md\n+++ b/README.md\n@@ -1,3 +1,3 @@\n ```\n-make\n+make test\n ```\n"
    section = section_with([{"role": "assistant", "content": diff}])
    assert section.css(".patch")
    assert not section.css(".markdown")


def test_a_picture_in_a_commands_output_is_served_whatever_stderr_holds(section_with, operator):
    ended = {"type": "exec_command_end", "stdout": f"{ENCODED[:76]}\n{ENCODED[76:152]}", "stderr": "warning"}
    [picture] = section_with([{"type": "event_msg", "payload": ended}]).css("img")
    assert operator.pages.get(picture.attributes["src"])["Content-Type"] == "image/png"


def test_urls_in_requests_and_results_are_links(section_with):
    section = section_with(["See https://example.com/pr/1.", *exchange(1, "At https://example.com/run javascript:x")])
    assert texts(section, ".excerpt a") == ["https://example.com/pr/1", "https://example.com/run"]


@pytest.mark.parametrize(
    "transcript",
    [
        [{"role": "user", "content": DIFF}],
        [{"role": "assistant", "content": DIFF}],
        [{"role": "assistant", "content": f"Like this:\n```diff\n{DIFF}```"}],
        exchange(1, DIFF),
        exchange(1, [{"type": "text", "text": DIFF}]),
        exchange(1, json.dumps({"output": DIFF})),
        exchange(1, arguments={"changes": [{"body": DIFF}]}),
        exchange(1, arguments={"path": "total.py", "old_str": "round(each)", "new_str": "round(total)"}),
        [{"type": "custom_tool_call", "call_id": "c", "name": "apply_patch", "input": DIFF}],
    ],
    ids=["user", "assistant", "fence", "result", "block", "field", "argument", "edit", "bare argument"],
)
def test_a_diff_is_shown_by_file(section_with, transcript):
    assert texts(section_with(transcript), ".patch-path, del, ins") == ["total.py", "-round(each)", "+round(total)"]


@pytest.mark.parametrize("command", ["git push --force", ["git", "push", "--force"]])
def test_a_command_is_highlighted(section_with, command):
    section = section_with(exchange(1, arguments={"command": command}))
    assert texts(section, ".source-code") == texts(section, ".preview") == ["git push --force"]
    assert texts(section, ".source-code span") == ["git", "--force"]


@pytest.mark.parametrize("output", [LOG, {"stdout": LOG, "exit_code": 1}], ids=["text", "field"])
def test_a_long_output_opens_at_its_first_failure(section_with, operator, output):
    section = section_with(exchange(1, output))
    assert texts(section, ".log-line.failed > :last-child") == ["E AssertionError: 10.01"]
    lines = operator.page(section.css_first(".call-answer a").attributes["href"])
    assert texts(lines, ".log-line[aria-current] > span") == ["E AssertionError: 10.01"]


def test_a_long_request_that_mentions_an_error_is_not_a_log(section_with):
    section = section_with([{"role": "user", "content": "Please fix it.\n" * 40 + "ValueError: no\nThanks"}])
    assert section.css_first(".said").text().count("Please fix it.") == 40


def test_a_file_that_mentions_errors_is_not_a_log(section_with):
    source = "\n".join(f"{number}\t    except TypeError:  # Error: no total" for number in range(40))
    section = section_with([*exchange(1, source), *exchange(2, {"result": source})])
    assert [answer.text().count("except") for answer in section.css(".call-answer")] == [40, 40]
    assert not section.css(".log")


def test_a_text_that_is_attached_to_a_message_can_be_read(section_with):
    request = {
        "kind": "request",
        "instructions": "Ask first.",
        "parts": [{"part_kind": "user-prompt", "content": "Go"}],
    }
    assert texts(section_with([request]), ".aside-name, .aside-body") == ["Instructions", "Ask first."]


def test_long_arguments_link_to_their_own_lines(section_with, operator):
    section = section_with(exchange(1, arguments={"rows": [f"row {number}" for number in range(5000)]}))
    assert "row 3000" in operator.page(link(section, "See it whole"), q="row 3000").css_first(".log").text()


@pytest.mark.parametrize(
    "transcript",
    [
        [{"role": "user", "content": [IMAGE]}],
        [
            {
                "role": "user",
                "content": [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{ENCODED}"}}],
            }
        ],
        [{"role": "assistant", "content": f"**Look** at data:image/png;base64,{ENCODED} here"}],
        [{"unknown": {"shot": ENCODED}}],
        exchange(1, [IMAGE]),
        exchange(1, json.dumps({"screenshot": ENCODED})),
        exchange(1, arguments={"upload": ENCODED}),
        [*exchange(1, [IMAGE]), *user_messages(5)],
        [*exchange(1, [IMAGE]), *user_messages(50)],
    ],
    ids=["block", "data URL", "in text", "unknown", "result", "JSON string", "argument", "not last", "earlier page"],
)
def test_the_latest_picture_shows_without_a_click_and_never_as_base64(section_with, operator, transcript):
    section = section_with(transcript)
    (image,) = section.css("img")
    assert not section.css("details:not([open]) img")
    assert operator.pages.get(image.attributes["src"]).content == PNG
    assert ENCODED[:20] not in section.html


def test_a_remote_picture_is_a_link_and_other_media_are_named(section_with):
    pdf = base64.b64encode(b"%PDF-1" + PNG[8:]).decode()
    remote = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    document = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": pdf}}
    section = section_with([{"role": "user", "content": [remote, document]}, *exchange(1, {"report": pdf})])
    assert [a.attributes["href"] for a in section.css(".turn a")] == ["https://example.com/a.png"]
    assert "application/pdf" in section.text()
    assert texts(section, ".call-answer .excerpt") == ["report: [3,006 bytes as base64]"]
    assert not section.css("img")
    assert pdf[:20] not in section.html


@pytest.mark.parametrize(
    ("fields", "badges", "marks"),
    [
        ({"state": "approval-requested", "approval": {"id": "a"}}, ["Awaiting approval"], ["1 pending approval"]),
        ({"state": "output-denied", "approval": {"approved": False}}, ["Denied"], ["1 denied call"]),
        (
            {"state": "output-error", "errorText": "No", "approval": {"approved": True}},
            ["Approved", "Error"],
            ["1 error"],
        ),
    ],
    ids=["requested", "denied", "approved"],
)
def test_a_call_shows_its_approval(section_with, fields, badges, marks):
    call = {"type": "tool-refund", "toolCallId": "c", "input": {"order": 7}, **fields}
    section = section_with([{"role": "assistant", "parts": [call]}])
    assert (texts(section, ".call .badge"), texts(section, ".transcript-marks a")) == (badges, marks)


def test_a_denied_call_shows_why(section_with):
    approval = {"id": "a", "approved": False, "reason": "Over the limit"}
    call = {"type": "tool-refund", "toolCallId": "c", "input": {}, "state": "output-denied", "approval": approval}
    assert "Over the limit" in section_with([{"role": "assistant", "parts": [call]}]).css_first(".call-reason").text()


def test_bookkeeping_takes_no_room_from_messages(section_with):
    spread = [entry for message in user_messages(20) for entry in (message, *token_counts(2))]
    section = section_with([*spread, *token_counts(48)])
    assert texts(section, ".said") == [f"line {number}" for number in range(7, 21)]
    assert len(section.css(".speaker")) == 1
    assert texts(section, ".bookkeeping summary > :first-child")[-2:] == [
        "2 bookkeeping entries",
        "50 bookkeeping entries",
    ]
    assert not section.css(".bookkeeping [open]")


def test_every_bookkeeping_entry_can_be_reached(section_with, operator):
    section = section_with([*user_messages(1), *token_counts(20)])
    shown = section.text() + operator.page(link(section, "12 more")).css_first(".log").text()
    assert [number for number in range(20) if f"n{number}" not in shown] == []


def test_pages_end_early_when_their_rows_are_large(agent, operator):
    agent.escalate(transcript=[message for number in range(12) for message in exchange(number, DIFF * 300)])
    page = operator.page(f"/transcripts/{Transcript.objects.get().pk}/")
    earlier = operator.page(link(page, "Earlier messages"))
    assert len(page.css_first("#conversation").html) < 150_000
    assert texts(earlier, ".preview") + texts(page, ".preview") == [f"row: {number}" for number in range(12)]


@pytest.mark.parametrize("value", ["NaN", "1e999", '{"\\ud800": "\\ud800"}', "[" * 400 + "]" * 400], ids=len)
def test_unusual_json_beside_a_command_does_not_break_the_case(section_with, value):
    section = section_with(exchange(1, f'{{"command": "make all", "value": {value}}}'))
    assert texts(section, ".source-code") == ["make all"]
