import pytest

from tests.rendering.samples import case_with, question, result_with, texts
from tests.support.callers import case_path
from tests.support.desk import titles, words

TEXT = "## Plan\n\nRefund **twice**?\n\n| Order | Sum |\n|---|--:|\n| `a1` | 5 |"


def rendered(node):
    for source in node.css(".markdown-source"):
        source.decompose()
    return node


def test_a_question_is_rendered_with_its_source_a_click_away(agent, operator):
    node = question(agent, operator, TEXT)
    assert texts(node, "h5, strong, td") == ["Plan", "twice", "a1", "5"]
    assert node.css_first("details pre").text() == TEXT
    assert not node.css("[style]")
    assert texts(operator.page("/"), ".case-row-text span") == ["Plan Refund twice? | Order | Sum | a1 | 5 |"]


def test_text_that_only_looks_like_markdown_is_unchanged_and_has_no_source(agent, operator):
    for text in [
        "Rename snake_case_name in __init__.py and __main__?",
        "Is 2 * 3 * 4 the same as 2*3*4 or 2**3**4?",
        "Delete src/*.py and lib/*.py, or **/*.js and **/*.ts?",
        r"Open C:\Users\_me\.config\*.ini or \\server\share\#1?",
        "One line\nand another",
        "<script>alert(1)</script> <b>bold</b> &amp; <!-- note -->",
        "[a](javascript:alert(1)) [b](/logout/) [c](//evil.example) <mailto:a@b.example> ![d](data:text/html,x)",
        "See [1]\n\n[1]: the-hidden-note",
    ]:
        node = question(agent, operator, text)
        assert node.text() == text
        assert not node.css("a, b, img, script, details")
        assert text.split("\n")[0] in rendered(question(agent, operator, f"**Look**\n\n{text}")).text()


def test_rendering_hides_no_text(agent, operator):
    for text in [
        '[docs](https://a.example "secret")',
        "![secret](https://a.example/a.png)",
        "| a |\n|---|\n| b | secret |",
        "```python secret\nx = 1\n```",
        "> " * 30 + "secret",
        "[//]: # (secret)",
    ]:
        assert "secret" in rendered(question(agent, operator, text)).text(), text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("See https://ci.example/a_(1)_b.", "See https://ci.example/a_(1)_b."),
        ("[the run](https://ci.example/1)", "the run (ci.example)"),
        ("[https://bank.example](https://evil.example)", "https://bank.example (evil.example)"),
        ("[bank](https://bank.example@evil.example/)", "bank (evil.example)"),
        ("<https://bank.example@evil.example/>", "https://bank.example@evil.example/ (evil.example)"),
        ("https://b\u0430nk.example/", "https://b\u0430nk.example/ (xn--bnk-6cd.example)"),
        ("[a\u202eb](https://evil.example)", "a⟦U+202E⟧b (evil.example)"),
        ("![chart](https://cdn.example/a.png)", "Image: chart (cdn.example)"),
    ],
)
def test_a_link_shows_its_real_host_and_loads_nothing(agent, operator, text, shown):
    node = rendered(question(agent, operator, text))
    assert words(node) == shown
    assert [link.attributes["rel"] for link in node.css("a")] == ["noopener noreferrer"]
    assert not node.css("img")


def test_a_result_renders_its_prose_but_not_its_paths_or_a_calls_arguments(agent, operator):
    fields = {"summary": "It **works**", "path": "a *b* c", "args": {"text": "a *b* c"}, "pr": "https://git.example/1"}
    result = result_with(agent, operator, **fields)
    assert texts(result, "strong, em, a") == ["works", "https://git.example/1"]


def test_a_summary_of_several_lines_is_a_title_and_a_rendered_body(agent, operator):
    page = case_with(agent, operator, summary="# The `sync` job **failed**\n- one\n- two")
    assert texts(page, ".case-title, .case-summary li") == ["The sync job failed", "one", "two"]
    assert titles(operator) == ["The sync job failed · one · two"]


def test_a_follow_up_and_the_decided_result_are_rendered_as_decided(agent, operator):
    case = agent.escalate(task_id="sync", question="Is it **first**?")
    agent.escalate(task_id="sync", question="Is it **second**?")
    assert texts(operator.page(case_path(case)), "#follow-up strong") == ["second"]
    operator.decide(case, "resolve", result="It is **third**")
    page = operator.page(f"{case_path(case)}as-decided/")
    assert texts(page, ".markdown strong")[:2] == ["third", "first"]


def test_no_question_makes_a_page_huge(agent, operator):
    for unit in ["\u202e", "|a" * 60 + "\n" + "|-" * 60 + "\n" + "a\n" * 5000, "[a](http://b.c)", "`<`", "- a\n"]:
        assert len(question(agent, operator, (unit * 20_000)[:20_000]).html) < 110_000


def test_history_and_incidents_list_cases_without_markdowns_marks(agent, operator):
    for name in "ab":
        case = agent.escalate(task_id=name, brief={"task": "Fix **totals**"}, summary="## The `vat` is **wrong**")
    incident = operator.page(case_path(case)).css_first(".case a[href^='/incidents/']").attributes["href"]
    assert texts(operator.page("/history/"), ".result-summary") == ["The vat is wrong"] * 2
    assert texts(operator.page("/history/", q="wrong"), ".result-summary mark") == ["wrong"] * 2
    assert "**" not in operator.page(incident).css_first("main").text()
