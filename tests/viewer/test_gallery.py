import base64

import pytest

from tests.support.callers import case_path
from tests.support.desk import words

DIFF = "--- a/vat.py\n+++ b/vat.py\n@@ -1 +1 @@\n-RATE = 19\n+RATE = 20\n"


def binary(name, data, **fields):
    return {"name": name, "base64": base64.b64encode(data).decode(), **fields}


def picture(name, seed=0):
    return binary(name, b"\x89PNG\r\n\x1a\n" + bytes([seed]) * 100)


def section(member, escalation, page=""):
    return member.page(case_path(escalation) + page).css_first("#attachments")


def names(node):
    return [name.text() for name in node.css(".attachment-name")]


def test_a_case_without_attachments_has_no_section(agent, operator):
    assert section(operator, agent.escalate()) is None


def test_only_a_raster_picture_is_inline_whatever_its_name_and_type(agent, auditor):
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
    attachments = [picture("page.txt"), binary("a.png", svg, content_type="image/png"), binary("b.png", b"%PDF-1.7\0")]

    shown = section(auditor, agent.escalate(attachments=attachments))

    (image,) = shown.css("img")
    assert image.attrs["alt"] == "page.txt"
    assert auditor.pages.get(image.attrs["src"]).headers["Content-Type"] == "image/png"
    assert sorted(names(shown)) == ["a.png", "b.png", "page.txt"]
    assert not shown.css("script")


@pytest.mark.parametrize(
    ("name", "text", "selector", "expected"),
    [
        ("changes", DIFF, "ins", "+RATE = 20"),
        ("notes.md", "It is **late**.", ".markdown strong", "late"),
        ("vat.py", "import os", ".hl-keyword", "import"),
        ("out.txt", "It is **late**.", ".log-line span:last-child", "It is **late**."),
    ],
)
def test_a_text_is_shown_as_what_it_is(agent, operator, name, text, selector, expected):
    shown = section(operator, agent.escalate(attachments=[{"name": name, "text": text}]))

    assert words(shown.css_first(selector)) == expected


def test_a_diff_too_long_for_the_case_opens_whole_by_file(agent, operator):
    diff = "".join(DIFF.replace("vat", f"vat{number}") for number in range(300))
    shown = section(operator, agent.escalate(attachments=[{"name": "all.diff", "text": diff}]))

    whole = operator.page(shown.css_first(".left-out a").attrs["href"])

    assert len(shown.css(".patch-file")) < len(whole.css(".patch-file")) == 300


def test_the_latest_attempt_comes_first_and_folds_what_it_replaces(agent, operator):
    for number in (1, 2):
        attachments = [picture(f"step-{number}.png", number), {"name": "test.log", "text": f"run {number}"}]
        escalation = agent.escalate(task_id="checkout", attachments=attachments)

    shown = section(operator, escalation)

    assert names(shown) == ["step-2.png", "step-1.png", "test.log", "test.log"]
    assert ["run 2" in text.text() for text in shown.css(".attachment[open]")] == [True]


def test_as_decided_leaves_out_what_the_decider_had_not_seen(agent, operator):
    escalation = agent.escalate(task_id="checkout", attachments=[picture("before.png")])
    operator.decide(escalation)
    agent.escalate(task_id="checkout", attachments=[picture("after.png", 1)], links=["https://example.com/after"])

    shown = section(operator, escalation, "as-decided/")

    assert names(shown) == ["before.png"]
    assert "after" not in shown.html


def test_links_show_their_host_and_a_trace_links_once_the_queue_has_a_template(agent, admin):
    escalation = agent.escalate(links=[{"title": "<b>CI</b>", "url": "https://ci.example.com/1"}], trace_id="ab" * 16)
    assert [words(item) for item in section(admin, escalation).css("li")] == [
        "<b>CI</b> (ci.example.com)",
        f"Trace {'ab' * 16} attempt 1",
    ]

    admin.pages.post("/settings/default/traces/", {"url": "https://traces.example.com/{trace_id}"})

    assert [link.attrs["href"] for link in section(admin, escalation).css("a")] == [
        "https://ci.example.com/1",
        f"https://traces.example.com/{'ab' * 16}",
    ]


def test_many_attachments_and_links_keep_the_case_small_and_all_are_listed(agent, operator):
    for attempt in range(5):
        attachments = [{"name": f"{attempt}-{n}.diff", "text": DIFF * 300 + f"{attempt} {n}"} for n in range(18)]
        links = [f"https://example.com/{attempt}/{n}/{'a' * 1500}" for n in range(18)]
        escalation = agent.escalate(task_id="checkout", attachments=attachments, links=links)

    shown = section(operator, escalation)

    assert len(names(shown)) == 90
    assert len(shown.html) < 160_000
