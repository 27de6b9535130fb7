import re
from pathlib import Path

import pytest

from tests.rendering.samples import approval_with, case_with, result_with, texts

ASSERTION = "E   AssertionError: assert 10.01 == 10.0"
PASSED = [f"tests/test_a.py::test_{number} PASSED" for number in range(10_000)]
LOG = "\n".join([*PASSED, ASSERTION, *PASSED])


@pytest.mark.parametrize(
    ("args", "keyword"),
    [
        ({"command": "git push --force"}, "--force"),
        ({"command": ["bash", "-lc", "if true; then ls; fi"]}, "if"),
        ({"query": "DELETE FROM users"}, "DELETE"),
        ({"path": "src/app.py", "content": "\ndef main():\n\treturn '<b>'\n"}, "def"),
        ({"language": "TypeScript", "code": "const a = 1"}, "const"),
        ({"code": "import os\nos.remove(path)"}, "import"),
    ],
)
def test_code_is_highlighted_and_keeps_every_character(agent, operator, args, keyword):
    code = list(args.values())[-1]
    for node in (approval_with(agent, operator, **args), result_with(agent, operator, **args)):
        assert texts(node, ".hl-keyword")[0] == keyword
        assert node.css_first(".source-code").text() == (code if isinstance(code, str) else code[-1])


def test_an_error_code_and_a_search_are_not_code(agent, operator):
    assert not result_with(agent, operator, code="E42", query="update on the refund").css(".source-code")


def test_an_approval_marks_invisible_characters_in_code_and_is_never_markdown(agent, operator):
    body = "**Done**, see [this](https://evil.example)"
    call = approval_with(agent, operator, command="echo 'a\u202eb'\rls", body=body).css_first(".case-call")
    assert texts(call, "dd") == ["echo 'a⟦U+202E⟧b'⟦U+000D⟧ls", body]


@pytest.mark.parametrize(
    "report",
    [
        {"error": LOG},
        {"result": {"status": "failed", "output": LOG}},
        {"brief": {"task": "Fix the build", "ci": LOG}},
        {"error": "Refused", "operation": {"name": "post", "args": {"body": LOG}}},
    ],
    ids=["error", "result", "brief", "arguments"],
)
def test_the_failure_in_the_middle_of_a_log_is_on_the_case(agent, operator, report):
    page = case_with(agent, operator, **report)
    assert ASSERTION in page.css_first(".log .failed").text()
    assert ASSERTION in operator.page(page.css_first(".log a").attributes["href"]).text()
    assert len(page.html) < 100_000


def test_a_long_line_that_is_cut_links_to_the_whole(agent, operator):
    page = case_with(agent, operator, error="word " * 9_000 + "the cause", result={"note": "text " * 9_000})
    assert page.css_first(".attempt-error").text().strip().endswith("the cause")
    links = [link.attributes["href"] for link in page.css("#attempts .left-out a")]
    assert [operator.pages.get(link).status_code for link in links] == [200, 200]


def test_highlighted_code_has_enough_contrast_in_light_and_dark():
    def luminance(colour):
        digits = colour if len(colour) == 6 else "".join(digit * 2 for digit in colour)
        channels = [byte / 255 for byte in bytes.fromhex(digits)]
        linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    for theme in (Path(__file__).parents[2] / "static/css/tokens.css").read_text().split("@media"):
        colours = {name: luminance(value) for name, value in re.findall(r"--([\w-]+): #(\w+);", theme)}
        for ink in ("code-keyword", "code-name", "code-string", "code-number", "muted", "success", "danger"):
            for paper in ("surface", "sunken", "hover", "accent-soft", "success-soft", "danger-soft"):
                assert max(colours[ink], colours[paper]) / min(colours[ink], colours[paper]) >= 4.5, (ink, paper)
