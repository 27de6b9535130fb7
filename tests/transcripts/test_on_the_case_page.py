import json

import pytest

from tests.support.callers import case_path
from tests.transcripts import test_approvals, test_autogen, test_claude_code, test_codex, test_spans, test_swe_agent
from tests.transcripts.helpers import PNG


@pytest.mark.parametrize(
    ("transcript", "badges"),
    [
        (test_approvals.VERCEL_APPROVED, ["1 error"]),
        ([*test_autogen.EVENTS, test_autogen.SUMMARY], ["1 error"]),
        (test_codex.STREAM, ["4 errors"]),
        ("\n".join(map(json.dumps, test_claude_code.LOG)), ["1 error"]),
        (test_swe_agent.MINI, ["2 errors"]),
    ],
    ids=["vercel", "autogen", "codex", "claude code", "mini-swe-agent"],
)
def test_the_badges_count_each_error_once_and_no_repeated_or_unanswered_call(agent, operator, transcript, badges):
    page = operator.page(case_path(agent.escalate(transcript=transcript)))
    assert [" ".join(badge.text().split()) for badge in page.css(".transcript-marks a")] == badges


def test_a_picture_inside_a_spans_attribute_is_served(agent, operator):
    message = {"role": "user", "parts": [{"type": "blob", "modality": "image", "content": PNG}]}
    spans = test_spans.export(test_spans.span(1, test_spans.chat([message])))
    page = operator.page(case_path(agent.escalate(transcript=spans)))
    [picture] = page.css("img[src*='transcript-']")
    assert operator.pages.get(picture.attributes["src"])["Content-Type"] == "image/png"
