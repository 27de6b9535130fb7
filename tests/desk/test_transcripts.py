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


def user_messages(count):
    return [{"role": "user", "content": f"line {number}"} for number in range(1, count + 1)]


def texts(node, selector):
    return [" ".join(each.text().split()) for each in node.css(selector)]


def link(page, words):
    return next(a for a in page.css("a") if words in a.text()).attributes["href"].partition("#")[0]


@pytest.fixture
def case_page_with(agent, operator):
    return lambda transcript: operator.page(case_path(agent.escalate(transcript=transcript)))


def test_a_call_is_shown_with_its_result(case_page_with):
    page = case_page_with(exchange(7, "\x1b[32mshipped\x1b[0m"))
    assert texts(page, ".call .call-name") == ["fetch_row"]
    assert texts(page, ".call .excerpt") == ["row: 7", "shipped"]


def test_errors_repeats_and_unanswered_calls_are_marked(case_page_with):
    failing = exchange(1, "Error: the row is locked")
    page = case_page_with([*failing, *failing, exchange(2)[0], exchange(3)[1]])
    assert texts(page, ".transcript-marks a") == ["2 errors", "Same fetch_row call ×2", "1 unanswered call"]
    assert [texts(call, ".badge") for call in page.css(".call")] == [
        ["1 of 2", "Error"],
        ["2 of 2", "Error"],
        ["No answer"],
        ["No matching call"],
    ]


def test_a_mark_links_to_its_first_instance(case_page_with, operator):
    page = case_page_with([*user_messages(100), *exchange(1, "Error: locked"), *user_messages(100)])
    path, anchor = page.css_first(".transcript-marks a").attributes["href"].split("#")
    assert "Error: locked" in operator.page(path).css_first(f"#{anchor}").text()


def test_a_long_transcript_opens_at_its_end(case_page_with):
    page = case_page_with(user_messages(20_000))
    assert texts(page, ".said")[-1] == "line 20000"
    assert len(page.html) < 100_000


def test_going_back_without_javascript_shows_each_message_once(case_page_with, operator):
    page = case_page_with(user_messages(100))
    lines = texts(page, ".said")
    while page.css(".conversation .more"):
        page = operator.page(link(page, "Earlier messages"))
        lines = texts(page, ".said") + lines
    assert lines == [message["content"] for message in user_messages(100)]


def test_later_messages_follow_on_from_the_first_page(case_page_with, operator):
    start = operator.page(link(case_page_with(user_messages(100)), "Go to the start"))
    following = operator.page(link(start, "Later messages"))
    assert texts(start, ".said") + texts(following, ".said") == [message["content"] for message in user_messages(80)]


def test_a_huge_result_shows_both_ends_and_links_to_the_whole(case_page_with, operator):
    output = "\n".join(f"<row {number}>" for number in range(50_000))
    page = case_page_with(exchange(1, output))
    assert "<row 0>" in page.css_first(".call-answer").text()
    assert "<row 49999>" in page.css_first(".call-answer").text()
    assert "<row 30000>" in operator.page(link(page, "See it whole"), q="row 30000").css_first(".log").text()
    whole = operator.pages.get(f"/transcripts/{Transcript.objects.get().pk}/parts/1/")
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


def test_markup_in_a_transcript_stays_text(case_page_with):
    markup = '"><img src=x onerror=alert(1) hx-get=/x>\x00\ud800'
    call = {"role": markup, "name": markup, "content": markup, "tool_calls": [{"name": markup, "args": {markup: 1}}]}
    section = case_page_with([call, {markup: markup}, {"role": "tool", "content": markup}]).css_first("#transcript")
    assert not section.css("img, [onerror]")
    assert "<img src=x" in section.text()


def test_an_answer_in_json_reads_as_an_outline(case_page_with):
    page = case_page_with([{"role": "assistant", "content": json.dumps({"plan": "1. Look\n2. Fix", "done": False})}])
    assert texts(page, ".said") == ["plan: 1. Look 2. Fix done: false"]


def test_the_download_is_what_was_sent_without_its_secrets(case_page_with, operator):
    secret = "sk-" + "a1B2c3D4" * 6
    page = case_page_with({"messages": user_messages(2), "id": 3544790567247868102, "note": f"key {secret}"})
    download = operator.pages.get(link(page.css_first("#transcript"), "Download"))
    assert "attachment" in download["Content-Disposition"]
    assert (download.json()["messages"], download.json()["id"]) == (user_messages(2), 3544790567247868102)
    assert secret not in download.text


def test_a_case_shows_the_latest_transcript_of_its_attempts(agent, operator):
    agent.attempt(error="503 Service Unavailable", transcript=["first try"])
    case = agent.attempt(error="401 Unauthorized")["escalation"]
    assert texts(operator.page(case_path(case)), ".said") == ["first try"]
    agent.attempt(error="401 Unauthorized", transcript=["third try"])
    assert texts(operator.page(case_path(case)), ".said") == ["third try"]


@pytest.mark.parametrize("nothing", [None, [], ""])
def test_a_case_without_messages_has_no_section(case_page_with, nothing):
    assert not case_page_with(nothing).css("#transcript")


@pytest.mark.parametrize("suffix", ["", "download/", "parts/1/", "parts/1/lines/", "parts/1/arguments/"])
def test_only_the_queues_members_see_a_transcript(agent, auditor, outsider, suffix):
    agent.escalate(transcript=user_messages(1))
    path = f"/transcripts/{Transcript.objects.get().pk}/{suffix}"
    assert (auditor.pages.get(path).status_code, outsider.pages.get(path).status_code) == (200, 404)


@pytest.mark.parametrize("end", ["", "-1", "x", "²", "9" * 5000, "999"], ids=lambda end: end[:4])
def test_an_invalid_position_opens_the_end(agent, operator, end):
    agent.escalate(transcript=user_messages(50))
    assert texts(operator.page(f"/transcripts/{Transcript.objects.get().pk}/", end=end), ".said")[-1] == "line 50"


def test_the_query_count_is_the_same_for_any_length(agent, operator):
    counts = []
    for length in (1, 500):
        agent.escalate(transcript=user_messages(length))
        path = f"/transcripts/{Transcript.objects.latest('pk').pk}/"
        with CaptureQueriesContext(connection) as queries:
            assert html(operator.pages.get(path)).css(".said")
        counts.append(len(queries))
    assert counts[0] == counts[1]


def follow(operator, page, selector):
    return operator.page(page.css_first(selector).attributes["href"].partition("#")[0])


def current_result(page):
    return texts(page, "#step, .turn[aria-current] .call[open] .call-answer .excerpt")


def test_the_errors_badge_steps_through_every_error_and_wraps(case_page_with, operator):
    failures = [exchange(1, f"Error: try {number}") for number in (1, 2, 3)]
    page = case_page_with([message for failure in failures for message in (*failure, *user_messages(60))])
    page = follow(operator, page, ".transcript-marks a")
    for number in (1, 2, 3, 1):
        assert current_result(page) == [f"Error {number} of 3", f"Error: try {number}"]
        page = follow(operator, page, ".stepper [rel=next]")
    for number in (1, 3, 2):
        page = follow(operator, page, ".stepper [rel=prev]")
        assert current_result(page) == [f"Error {number} of 3", f"Error: try {number}"]
    assert current_result(follow(operator, page, ".transcript-marks a")) == ["Error 3 of 3", "Error: try 3"]


def test_the_repeats_badge_steps_through_one_call_only(case_page_with, operator):
    page = case_page_with([*exchange(1, "first"), *exchange(2), *exchange(2), *exchange(1, "second")])
    page = follow(operator, follow(operator, page, ".transcript-marks a"), ".stepper [rel=next]")
    assert current_result(page) == ["Repeat 2 of 2", "second"]


@pytest.mark.parametrize("query", [{"mark": "errors"}, {"mark": "x", "at": "y"}, {"around": 999}, {"start": 999}])
def test_a_step_or_position_that_does_not_exist_opens_the_end(agent, operator, query):
    agent.escalate(transcript=user_messages(50))
    assert texts(operator.page(f"/transcripts/{Transcript.objects.get().pk}/", **query), ".said")[-1] == "line 50"
