import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from escalations.models import Transcript
from tests.support.callers import case_path, html


def exchange(number, output="ok", arguments=None):
    call = {"name": "fetch_row", "arguments": json.dumps(arguments or {"row": number})}
    return [
        {"role": "assistant", "tool_calls": [{"id": f"c{number}", "function": call}]},
        {"role": "tool", "tool_call_id": f"c{number}", "content": output},
    ]


def said(count):
    return [{"role": "user", "content": f"line {number}"} for number in range(1, count + 1)]


def texts(node, selector):
    return [" ".join(each.text().split()) for each in node.css(selector)]


def link(page, words):
    return next(a for a in page.css("a") if words in a.text()).attributes["href"].partition("#")[0]


@pytest.fixture
def shown(agent, operator):
    return lambda transcript: operator.page(case_path(agent.escalate(transcript=transcript)))


def test_a_call_sits_with_its_result(shown):
    page = shown(exchange(7, "\x1b[32mshipped\x1b[0m"))
    assert texts(page, ".call .call-name") == ["fetch_row"]
    assert texts(page, ".call .excerpt") == ["row: 7", "shipped"]


def test_errors_repeats_and_unanswered_calls_are_marked(shown):
    failing = exchange(1, "Error: the row is locked")
    page = shown([*failing, *failing, exchange(2)[0], exchange(3)[1]])
    assert texts(page, ".transcript-marks a") == ["2 errors", "Same fetch_row call ×2", "1 unanswered call"]
    assert [texts(call, ".badge") for call in page.css(".call")] == [
        ["1 of 2", "Error"],
        ["2 of 2", "Error"],
        ["No answer"],
        ["No matching call"],
    ]


def test_a_mark_leads_to_its_first_instance(shown, operator):
    page = shown([*said(100), *exchange(1, "Error: locked"), *said(100)])
    path, anchor = page.css_first(".transcript-marks a").attributes["href"].split("#")
    assert "Error: locked" in operator.page(path).css_first(f"#{anchor}").text()


def test_a_long_transcript_opens_at_its_end(shown):
    page = shown(said(20_000))
    assert texts(page, ".said")[-1] == "line 20000"
    assert len(page.html) < 100_000


def test_going_back_without_javascript_shows_each_message_once(shown, operator):
    page = shown(said(100))
    lines = texts(page, ".said")
    while page.css(".conversation .more"):
        page = operator.page(link(page, "Earlier messages"))
        lines = texts(page, ".said") + lines
    assert lines == [message["content"] for message in said(100)]


def test_going_on_from_the_start_shows_what_follows(shown, operator):
    start = operator.page(link(shown(said(100)), "Go to the start"))
    following = operator.page(link(start, "Later messages"))
    assert texts(start, ".said") + texts(following, ".said") == [message["content"] for message in said(80)]


def test_a_huge_result_shows_both_ends_and_links_to_the_whole(shown, operator):
    output = "\n".join(f"<row {number}>" for number in range(50_000))
    page = shown(exchange(1, output))
    assert "<row 0>" in page.css_first(".call-answer").text()
    assert "<row 49999>" in page.css_first(".call-answer").text()
    whole = operator.pages.get(link(page, "See it whole"))
    assert whole["Content-Type"].startswith("text/plain")
    assert whole.text.endswith(output)


@pytest.mark.parametrize(
    "transcript",
    [
        [message for number in range(40) for message in exchange(number, '"' * 25_000, {"q": "'" * 25_000})],
        [{"role": "assistant", "content": [{"type": "text", "text": "x" * 100}] * 20_000}],
        [{"role": "x" * 500_000, "content": "y", "tool_calls": [{"name": "z" * 500_000}]}],
        {"state": ["&" * 1000] * 2000},
    ],
    ids=["escapes", "one message", "long names", "unknown shape"],
)
def test_the_page_stays_small_whatever_fills_the_transcript(agent, operator, transcript):
    assert len(operator.pages.get(case_path(agent.escalate(transcript=transcript))).content) < 400_000


def test_markup_in_a_transcript_stays_text(shown):
    markup = '"><img src=x onerror=alert(1) hx-get=/x>\x00\ud800'
    call = {"role": markup, "name": markup, "content": markup, "tool_calls": [{"name": markup, "args": {markup: 1}}]}
    section = shown([call, {markup: markup}, {"role": "tool", "content": markup}]).css_first("#transcript")
    assert not section.css("img, [onerror]")
    assert "<img src=x" in section.text()


def test_an_answer_in_json_reads_as_an_outline(shown):
    page = shown([{"role": "assistant", "content": json.dumps({"plan": "1. Look\n2. Fix", "done": False})}])
    assert texts(page, ".said") == ["plan: 1. Look 2. Fix done: false"]


def test_only_code_and_bold_are_taken_from_markdown(shown):
    page = shown([{"role": "assistant", "content": "**Done** with `<b>` ![x](https://example.com/x.png) f(**a, **b)"}])
    assert texts(page, ".said b, .said code, .said img, .said a") == ["Done", "<b>"]


def test_the_download_is_what_was_sent_without_its_secrets(shown, operator):
    secret = "sk-" + "a1B2c3D4" * 6
    page = shown({"messages": said(2), "id": 3544790567247868102, "note": f"key {secret}"})
    download = operator.pages.get(link(page.css_first("#transcript"), "Download"))
    assert "attachment" in download["Content-Disposition"]
    assert (download.json()["messages"], download.json()["id"]) == (said(2), 3544790567247868102)
    assert secret not in download.text


def test_a_case_shows_the_latest_transcript_of_its_tries(agent, operator):
    agent.attempt(error="503 Service Unavailable", transcript=["first try"])
    case = agent.attempt(error="401 Unauthorized")["escalation"]
    assert texts(operator.page(case_path(case)), ".said") == ["first try"]
    agent.attempt(error="401 Unauthorized", transcript=["third try"])
    assert texts(operator.page(case_path(case)), ".said") == ["third try"]


@pytest.mark.parametrize("nothing", [None, [], ""])
def test_a_case_without_messages_has_no_section(shown, nothing):
    assert not shown(nothing).css("#transcript")


@pytest.mark.parametrize("suffix", ["", "download/", "parts/1/"])
def test_only_the_queues_members_see_a_transcript(agent, auditor, outsider, suffix):
    agent.escalate(transcript=said(1))
    path = f"/transcripts/{Transcript.objects.get().pk}/{suffix}"
    assert (auditor.pages.get(path).status_code, outsider.pages.get(path).status_code) == (200, 404)


@pytest.mark.parametrize("end", ["", "-1", "x", "²", "9" * 5000, "999"], ids=lambda end: end[:4])
def test_an_unreadable_position_opens_the_end(agent, operator, end):
    agent.escalate(transcript=said(50))
    assert texts(operator.page(f"/transcripts/{Transcript.objects.get().pk}/", end=end), ".said")[-1] == "line 50"


def test_the_query_count_is_the_same_for_any_length(agent, operator):
    counts = []
    for length in (1, 500):
        agent.escalate(transcript=said(length))
        path = f"/transcripts/{Transcript.objects.latest('pk').pk}/"
        with CaptureQueriesContext(connection) as queries:
            assert html(operator.pages.get(path)).css(".said")
        counts.append(len(queries))
    assert counts[0] == counts[1]
