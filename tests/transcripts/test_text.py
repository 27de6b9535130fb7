import pytest

from escalations.transcripts.excerpts import excerpt
from escalations.transcripts.failures import looks_failed
from escalations.transcripts.text import clean, format_value


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        ("\x1b[1;31mFAILED\x1b[0m", "FAILED"),
        ("\x1b]0;title\x07$ ls\x1b(B\x1b[?2004l", "$ ls"),
        ("\x1b]8;;https://example.com\x1b\\docs\x1b]8;;\x1b\\", "docs"),
        ("10%\r50%\r100%\r\ndone\r\n", "100%\ndone\n"),
        ("a\x00b\ud83d\x07", "a\ufffdb\ufffd"),
        ("rm \u202etxt.exe", "rm \ufffdtxt.exe"),
        ("data:image/png;base64," + "A" * 300, "data:image/png;base64,…"),
        ("\\x1b[0m \\u0000\tnaïve 日本", "\\x1b[0m \\u0000\tnaïve 日本"),
    ],
)
def test_text_is_shown_as_a_terminal_would_leave_it(sent, shown):
    assert clean(sent) == shown


def test_data_becomes_an_outline_that_keeps_lines_and_types():
    sent = '{"code": "a = 1\\nb = 2", "id": "007", "n": 3544790567247868102, "rows": [{"x": null, "y": ""}]}'
    assert format_value(sent).splitlines() == [
        "code:",
        "  a = 1",
        "  b = 2",
        'id: "007"',
        "n: 3544790567247868102",
        "rows:",
        "  - x: null",
        '    y: ""',
    ]


@pytest.mark.parametrize("unit", ["x", "word ", "a line\n", "a long line " * 40 + "\n", "\n\nx"], ids=len)
@pytest.mark.parametrize("times", [1, 20, 400, 2000])
def test_an_excerpt_with_room_loses_no_text(unit, times):
    cut = excerpt(unit * times, 10**7)
    assert (cut.head + cut.middle + cut.tail).replace("\n", "") == (unit * times).rstrip().replace("\n", "")
    assert len(cut.head + cut.tail) <= 1500


def test_tool_data_is_not_mistaken_for_blocks():
    assert "size: 3" in format_value([{"type": "file", "path": "a.txt", "size": 3}])
    assert "page: 2" in format_value({"type": "text", "text": "Hello", "page": 2})


@pytest.mark.parametrize(
    "content",
    [
        "Error: no seats left",
        "ValueError: bad date",
        "<returncode>2</returncode>\n<output></output>",
        "(exit code 127) no such program",
        "Process exited with code 1",
        "building\n" * 900 + "Traceback (most recent call last):\n  File 'a.py'",
        "bash: pyton: command not found",
        '{"error": {"code": 404}}',
        {"success": False},
        {"exit_code": "1"},
        {"result": "Error: no seats left"},
        {"result": {"content": [], "isError": True}},
        "{'error': 'no seats left'}",
        "Wall time: 3 seconds\naborted by user",
        "unsupported call: fly",
        "Observation: The command 'sleep 99' was cancelled because it took more than 30 seconds.",
        "No replacement was performed, old_str `a` did not appear verbatim.",
        {"stdout": "", "exit_code": 1},
        [{"type": "text", "text": "An error occurred while running the tool."}],
    ],
)
def test_a_failure_is_recognised_without_a_flag(content):
    assert looks_failed(content)


@pytest.mark.parametrize(
    "content",
    [
        "0 errors, 0 warnings",
        "Errors are listed in the appendix.",
        "<returncode>0</returncode>\nValueError: a line of the log that was read",
        "def f():\n    raise ValueError('x')\n    returncode = 1",
        '{"error": null, "rows": []}',
        {"order": 7, "status": "failed"},
        {"result": {"order": 7, "status": "failed"}},
        "{'error': None}",
        "{'error': ''}",
        None,
    ],
)
def test_a_result_that_only_mentions_errors_is_not_a_failure(content):
    assert not looks_failed(content)
