import pytest

from escalations.triage.errors import diagnose

FRAME = 'Traceback (most recent call last):\n  File "job.py", line 3, in run\n    {}\nAssertionError'


def fingerprints(template, values):
    return {diagnose({"message": template.replace("{}", value)}).fingerprint for value in values}


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("[{}] Overloaded", ["req_011CXa9", "req_KqdTzVbw", "req_abc"]),
        ("Overloaded (request id: {})", ["abcdef", "9f8e7d", "Zm9v+YmFy/="]),
        ("Overloaded {'request_id': '{}'}", ["abc", "x1"]),
        ("Job {} failed", ["0b9c1f0e-aaaa-4bbb-8ccc-1234567890ab", "deadbeef-1234-4abc-9def-abcdefabcdef"]),
        ("No customer {}", ["cus_NffrFeUfNV2Hib", "cus_QzXwPlmKJhGtRe", "cus_9s6XKzkNRiz8i3"]),
        ("No room in {}", ["org-QzXwPlmKJhGtRe", "org-9s6XKzkNRiz8i3"]),
        ("The limit resets {} (UTC)", ["10am", "Apr 23 at 4pm", "3:30pm"]),
        ("Try again in {}.", ["644ms", "9m38s", "1 second", "20 seconds", "2 minutes and 1 second", "1.5s"]),
        ("Failed at {}", ["2026-01-02T03:04:05Z", "2027-11-12 13:14:15.123+01:00"]),
        ("Failed at {} GMT", ["Mon, 02 Feb 2026 03:04:05", "Fri, 25 Dec 2026 23:54:55"]),
        ("Order {} not found", ["17", "404", "500", "A-99812", "#4", "ORD-7"]),
        ("Could not write {}", ["1 row", "429 rows"]),
        ("Refused by {}", ["10.0.0.1:443", "192.168.7.21:50404"]),
        ("<Client object at {}> broke", ["0x7f3a2c", "0xdeadbeef"]),
        ("Cannot read {}", ["/tmp/tmpabcdefgh/in.txt", "/tmp/build-xyz/in.txt", "/var/folders/ab/T/in.txt"]),
        ("No mailbox {}", ["a@example.com", "b.c@example.org"]),
        ("Timed out on http://shop/orders/{}", ["1?page=a", "4040?cursor=xyz"]),
        ('  File "job.py", line {}, in run\n    step()\nKeyError: 1', ["3", "404"]),
        ("{} " + "long and dull " * 2000, ["id 1", "id 123456789"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_that_differ_in_a_volatile_part_share_a_fingerprint(template, values):
    assert len(fingerprints(template, values)) == 1


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("Error code: {} - no", ["401", "429"]),
        ("{} from the provider", ["401", "429"]),
        ("The provider said {}", ["401", "429"]),
        ("Request failed ({})", ["401", "429"]),
        ("Upstream: {}", ["401", "429"]),
        ("No module named '{}'", ["yaml", "boto", "boto3", "h5py", "base58", "base62"]),
        ("The model {} does not exist", ["gpt-4", "gpt-5", "claude-3"]),
        ("[Errno {}] failed", ["2", "13"]),
        ("returned non-zero exit status {}.", ["1", "2"]),
        ("{}: failed", ["ORA-00942", "ORA-01017"]),
        ("({}, 'no')", ["1045", "1213"]),
        ("KeyError: '{}'", ["name", "price"]),
        ("No such file: /srv/{}", ["a.csv", "b.csv"]),
        (FRAME, ["assert paid", "assert sent"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_different_code_or_name_changes_the_fingerprint(template, values):
    assert len(fingerprints(template, values)) == len(values)


def test_the_status_and_code_fields_are_part_of_the_fingerprint():
    extras = [{}, {"status_code": 401}, {"status_code": 429}, {"code": "E17"}, {"code": "E18"}, {"code": 20003}]

    assert len({diagnose({"message": "No.", **extra}).fingerprint for extra in extras}) == len(extras)
