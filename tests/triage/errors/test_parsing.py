import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from escalations.triage.errors import diagnose


def traceback(last_line):
    return f'Traceback (most recent call last):\n  File "job.py", line 3, in run\n    step()\n    ^^^^^^\n{last_line}\n'


def chained(*last_lines):
    return "\nThe above exception was the direct cause of the following exception:\n\n".join(map(traceback, last_lines))


GROUP = """\
  + Exception Group Traceback (most recent call last):
  |   File "job.py", line 9, in main
  |     async with TaskGroup() as group:
  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)
  +-+---------------- 1 ----------------
    | Traceback (most recent call last):
    |   File "job.py", line 3, in run
    |     step()
    | PermissionError: not yours
    +------------------------------------
"""
NODE = """\
/srv/job/main.js:4
  await fetch(url, {timeout: 404});
  ^

TypeError: fetch failed
    at main (/srv/job/main.js:4:9) {
  [cause]: Error: certificate has expired
      at TLSSocket.emit (node:events:524:28)
}

Node.js v20.1.0
"""
JAVA = """\
java.lang.IllegalStateException: invalid state
\tat shop.Job.run(Job.java:12)
Caused by: java.io.IOException: could not send
\t... 3 more
Caused by: java.net.SocketTimeoutException: Read timed out
\tat shop.Client.read(Client.java:404)
"""


@pytest.mark.parametrize(
    ("message", "headline", "error_class"),
    [
        (chained("ValueError: month 13", "RuntimeError: timed out"), "ValueError: month 13", "validation"),
        (chained("KeyError: 'a'", "TimeoutError: slow"), "TimeoutError: slow", "transient"),
        (chained("JSONDecodeError: Expecting value", "ApiError: HTTP 502"), "ApiError: HTTP 502", "transient"),
        (chained("HTTPError: 429", "Error: 429 no credit left"), "Error: 429 no credit left", "permanent"),
        ("first try timed out\n" + traceback("OSError: disk full"), "OSError: disk full", "permanent"),
        (GROUP, "PermissionError: not yours", "permanent"),
        (NODE, "Error: certificate has expired", "permanent"),
        (JAVA, "java.net.SocketTimeoutException: Read timed out", "transient"),
        (
            "sync: dial tcp: i/o timeout\n\ngoroutine 1 [running]:\nmain.auth()",
            "sync: dial tcp: i/o timeout",
            "transient",
        ),
        ("\x1b[31mfatal:\x1b[0m early EOF", "fatal: early EOF", "transient"),
        ("""Error code: 529 - {'error': {'message': "We're full"}}""", "Error code: 529 - We're full", "transient"),
        ('{\n  "error": {\n    "code": 404,\n    "message": "Gone for good"\n  }\n}', "Gone for good", "permanent"),
        (r'HTTP 400 {"error": {"message": "{\"message\": \"Odd role\"}"}}', "HTTP 400 Odd role", "validation"),
        ("HTTP 502 <html><head><title>Down</title></head></html>", "HTTP 502 Down", "transient"),
        ("step ok\n" * 900 + "error: disk full\n" + "tidying\n" * 900, "error: disk full", "permanent"),
    ],
    ids=lambda value: value[-30:],
)
def test_the_root_cause_sets_the_headline_and_class(message, headline, error_class):
    diagnosis = diagnose({"message": message})

    assert (diagnosis.headline, diagnosis.error_class) == (headline, error_class)


def test_the_traceback_field_holds_the_root_cause_of_the_message():
    error = {"type": "StepError", "message": "no", "traceback": chained("OSError: disk full", "StepError: no")}

    assert diagnose(error).headline == "OSError: disk full"


def test_a_long_wrapped_error_keeps_its_end():
    headline = diagnose({"message": "run step: " * 90 + "connection refused"}).headline

    assert len(headline) == 300
    assert headline.endswith("connection refused")


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("Please try again in 644ms.", 0.644),
        ("Please try again in 9m38.5s.", 578.5),
        ("Retry after 20 seconds", 20),
        ("wait 1 hour and 5 minutes", 3900),
        ("It resets in about an hour", 3600),
        ("Retry-After: 120", 120),
        ("{'retry-after-ms': '1500'}", 1.5),
        ('{"retryDelay": "31s"}', 31),
        ("retry_delay {\n  seconds: 7\n}", 7),
        ("Timed out after 30 seconds", None),
        ("Gave up: 3 retries in 12s", None),
        ("Retry-After: 2027-01-01", None),
        ("Try again in 3 more ways", None),
    ],
)
def test_a_stated_wait_is_parsed(message, seconds):
    assert diagnose({"message": message}).wait_seconds == seconds


@pytest.mark.parametrize(("field", "seconds"), [(5, 5), (float("nan"), 9), (-1, 9), (10**400, 9)], ids=str)
def test_a_valid_retry_after_field_overrides_the_text(field, seconds):
    assert diagnose({"message": "try again in 9s", "retry_after_seconds": field}).wait_seconds == seconds


def test_only_interpreter_shutdown_is_a_shutdown():
    assert diagnose({"message": "RuntimeError: cannot schedule new futures after interpreter shutdown"}).shutting_down
    assert not diagnose({"message": "FATAL: the database system is shutting down"}).shutting_down


def test_a_huge_error_is_read_at_both_ends():
    assert diagnose({"message": "x" * 5_000_000 + "\nTimeoutError: slow"}).error_class == "transient"


PIECES = [
    "\0",
    "\ud800",
    "\n",
    " ",
    "'",
    '"',
    "\\",
    "{",
    "^",
    "İ",
    "429",
    "٣",
    "Caused by:",
    "retry in 1",
    "s",
    "limit ",
]
TEXTS = st.lists(st.sampled_from([*PIECES, '{"message":"', traceback("")]) | st.text(max_size=5)).map("".join)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.dictionaries(st.sampled_from(["message", "type", "code", "traceback"]), TEXTS))
def test_any_text_gives_a_headline_that_can_be_stored(error):
    headline = diagnose(error).headline

    assert 0 < len(headline) <= 300
    assert not {*headline.encode()} & {*b"\0\n"}


def test_a_reset_field_states_a_wait():
    assert diagnose({"message": '429 {"type": "usage_limit_reached", "resets_in_seconds": 900}'}).wait_seconds == 900
