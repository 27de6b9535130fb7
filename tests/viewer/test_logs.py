from datetime import timedelta

import pytest

from escalations import clock
from tests.support.callers import case_path, html
from tests.support.decision_forms import decided, send
from tests.support.desk import words


def passes(count):
    return [f"tests/test_errors.py::test_failure_{number} PASSED" for number in range(count)]


@pytest.fixture
def attach(agent, operator):
    """Attach lines as a log. Return the case's excerpt of it, and the path of its page."""

    def attach(lines):
        escalation = agent.escalate(attachments=[{"name": "test.log", "text": "\n".join(lines)}])
        excerpt = operator.page(case_path(escalation)).css_first("#attachments .log")
        return excerpt, excerpt.css_first("a").attrs["href"]

    return attach


def texts(node, selector=".log-line"):
    return [line.css("span")[-1].text() for line in node.css(selector)]


def numbers(node, selector=".log-line"):
    return [int(number.text()) for number in node.css(f"{selector} .log-number")]


def follow(member, path, page, selector):
    link = page.css_first(selector)
    return link and member.page(path + link.attrs["href"].partition("#")[0])


@pytest.mark.parametrize(
    "failure",
    [
        "tests/test_vat.py::test_total FAILED [ 61%]",
        "tests/test_vat.py::test_total \x1b[31mFAILED\x1b[0m",
        "E       assert 59.97 == 59.98",
        "AssertionError: 1 != 2",
        "Traceback (most recent call last):",
        "2026-03-01T10:00:00.1234567Z ##[error]Process completed with exit code 1.",
        "2026-03-01 10:00:00,123 ERROR [worker] lost the connection",
        '{"level":"error","msg":"lost the connection"}',
        "--- FAIL: TestTotal (0.00s)",
        "panic: runtime error: index out of range",
        "thread 'main' panicked at src/main.rs:2:5:",
        "error[E0308]: mismatched types",
        "total.c:4:3: error: expected ';'",
        "src/total.ts(4,3): error TS2322: Type 'string' is not assignable",
        "  ✕ adds VAT (3 ms)",
        "not ok 12 - adds VAT",
        "npm ERR! code ELIFECYCLE",
        "make: *** [Makefile:4: all] Error 2",
        "run.sh: line 4: pnpm: command not found",
        "Tests run: 12, Failures: 1, Errors: 0, Skipped: 0 <<< FAILURE!",
        "test total ... FAILED",
        "test result: FAILED. 4 passed; 1 failed; 0 ignored",
        "the upload failed after three tries",
        "tests/test_log.py::test_level[DEBUG] FAILED [ 61%]",
        "not ok 12 - logs a warning",
        "✖ shows a warning (3ms)",
        "test_old (tests.Api.test_old) gives a warning ... FAIL",
        "E       assert 'PASSED' == 'done'",
        "src/warn.c:4:3: error: expected ';'",
        "total.c:(.text+0x5): undefined reference to `vat'",
        "make: *** No rule to make target 'all'.  Stop.",
    ],
)
def test_a_log_opens_at_the_first_line_that_reports_a_failure(attach, operator, failure):
    harmless = [
        "Collecting error-ex",
        "gcc -Werror -c errors.c",
        "test_raises_ValueError: bad input ... ok",
        "  ✓ shows Error: not found",
        "ok 3 - FAIL is parsed",
        "Found 0 errors. 12 passed, 0 failed",
        "PLAY RECAP ok=3 FAILED=0",
        "WARNING retrying after TimeoutError: no answer",
        "DEBUG caught KeyError: 'id'",
        "total.py:3: DeprecationWarning: this will be an Error: soon",
        "    except ValueError:",
        "  334\texcept RuntimeError:",
        "LOG_LEVEL=ERROR",
        "not ok 4 - rounds # TODO",
    ]

    excerpt, path = attach([*passes(40), *harmless, failure, *passes(40)])

    line = 40 + len(harmless) + 1
    assert numbers(excerpt, ".failed") == [line]
    assert numbers(operator.page(path), "[aria-current]") == [line]


def test_the_case_shows_the_failing_assertion_of_20000_lines_after_many_failed_tests(attach):
    lines = passes(20_000)
    lines[9000:9100:10] = [f"test_total[{number}] FAILED" for number in range(10)]
    lines[15_000] = "E   assert 59.97 == 59.98"

    excerpt, _ = attach(lines)

    assert texts(excerpt, ".failed")[0] == "test_total[0] FAILED"
    assert "E   assert 59.97 == 59.98" in texts(excerpt, ".failed")
    assert "20,000 lines, 11 report a failure" in words(excerpt)


def test_next_and_previous_step_through_the_failures_and_adjacent_lines_are_one(attach, operator):
    lines = passes(2000)
    lines[99:102] = ["E   assert 1 == 2", "E     ", "E    +  where 1 = total()"]
    lines[899] = "ERROR no database"
    lines[1999] = "2 failed in 3s"
    _, path = attach(lines)

    page = operator.page(path)
    seen = []
    while page:
        seen.append((numbers(page, "[aria-current]")[0], words(page.css_first("#failures .badge"))))
        last, page = page, follow(operator, path, page, "[rel=next]")

    assert seen == [(100, "Failure 1 of 3"), (900, "Failure 2 of 3"), (2000, "Failure 3 of 3")]
    assert numbers(follow(operator, path, last, "[rel=prev]"), "[aria-current]") == [900]


@pytest.mark.parametrize("width", [10, 1900])
@pytest.mark.parametrize(("start", "link"), [(1, "#later"), (700, "#earlier")])
def test_every_line_can_be_reached_in_either_direction(attach, operator, width, start, link):
    _, path = attach([f"{number} {'.' * width}" for number in range(700)])

    page = operator.page(path, start=start)
    seen = set()
    while page:
        seen.update(numbers(page))
        page = follow(operator, path, page, link)

    assert seen == set(range(1, 701))


def test_a_search_lists_every_matching_line_and_links_to_its_context(attach, operator):
    _, path = attach([f"row {number} (Größe {number % 2})" for number in range(1, 1001)])

    page = operator.page(path, q="(größe 1")

    assert "500 lines have" in words(page.css_first("#matches"))
    assert numbers(page) + numbers(follow(operator, path, page, "#later")) == list(range(1, 1001, 2))
    assert page.css_first("mark").text() == "(Größe 1"
    assert numbers(follow(operator, path, page, ".log-number"))[:3] == [1, 2, 3]
    assert "No line has" in words(operator.page(path, q="absent").css_first("#matches"))


def test_a_search_finds_the_end_of_a_very_long_line(attach, operator):
    _, path = attach([*passes(40), "a b " * 100_000 + "needle"])

    page = operator.page(path, q="needle")

    assert page.css_first("mark").text() == "needle"
    assert len(page.html) < 30_000
    assert operator.pages.get(f"{path}?plain").text.endswith("a b needle")


def test_a_log_without_a_failure_shows_both_ends_and_opens_at_the_start(attach, operator):
    excerpt, path = attach(passes(500))

    assert numbers(excerpt)[0] == 1
    assert numbers(excerpt)[-1] == 500
    assert numbers(operator.page(path))[0] == 1


def test_a_log_is_text_and_is_shown_as_a_terminal_would(attach, operator):
    excerpt, path = attach([*passes(40), "10%\r100%\r", "\x1b[1mERROR\x1b[0m <script>x</script>\r"])

    assert texts(excerpt)[-2:] == texts(operator.page(path))[-2:] == ["100%", "ERROR <script>x</script>"]


def test_a_line_past_the_end_shows_the_last_and_one_that_is_no_number_is_explained(attach, operator):
    _, path = attach(passes(50))

    assert numbers(operator.page(path, line=9999), "[aria-current]") == [50]
    response = operator.pages.get(path, {"line": "ten"})
    assert response.status_code == 422
    assert "Enter a whole number" in words(html(response).css_first("[role=alert].banner"))


@pytest.mark.parametrize(
    "place",
    [
        lambda log: {"attachments": [{"name": "test.log", "text": log}]},
        lambda log: {"error": log},
        lambda log: {"result": {"status": "failed", "output": log}},
        lambda log: {"brief": {"task": "Fix it", "log": log}},
        lambda log: {"ci_output": log},
    ],
    ids=["attachment", "error", "result", "brief", "extra"],
)
def test_a_logs_page_links_to_the_case_that_it_came_with(agent, operator, place):
    first = agent.escalate(task_id="build")
    send(operator, first, "abort", message="Stop")
    assert decided(agent, first)
    with clock.set_to(clock.now() + timedelta(minutes=1)):
        case = agent.escalate(task_id="build", **place("\n".join([*passes(40), "E   assert 1 == 2", *passes(40)])))
        agent.escalate(task_id="build", kind="approval", error=None, brief={"task": "Go", "call": {"name": "go"}})

        page = operator.page(operator.page(case_path(case)).css_first(".log-head a").attrs["href"])

    assert texts(page, "[aria-current].log-line") == ["E   assert 1 == 2"]
    assert page.css_first("#log-case").attrs["href"] == case_path(case)
