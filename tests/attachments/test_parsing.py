"""What a report may send as attachments, links and a trace, and what comes back."""

import base64
import gzip
import json
import random

import pytest

from escalations.models.attachments import Blob
from tests.support.attachments import PNG, TRACE_ID, as_base64, download

SECRET = "ghp_" + "a1B2" * 9
PASSWORD = "Tr0ub4dor-and-3"
NOISE = random.Random(0).randbytes(601)
URL = "https://ci.example/runs/7?tab=log#L20"
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
GIF = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")


def send(agent, **fields):
    """Return the stored escalation, with the warnings that the report got."""
    filed = agent.escalate(**fields)
    return agent.read(filed) | {"warnings": filed["warnings"]}


def send_one(agent, item, **fields):
    case = send(agent, attachments=[item], **fields)
    assert (case["warnings"], case["extra"]) == ([], {})
    [attachment] = case["attachments"]
    response = download(agent, attachment)
    assert attachment["size"] == len(response.content)
    return attachment, response


@pytest.mark.parametrize(
    "encoded",
    [
        base64.b64encode(NOISE).decode(),
        base64.encodebytes(NOISE).decode().replace("\n", "\r\n"),
        base64.urlsafe_b64encode(NOISE).decode().rstrip("="),
        " data:application/octet-stream;name=x;base64," + base64.b64encode(NOISE).decode(),
    ],
    ids=["plain", "wrapped", "url-safe", "data URL"],
)
def test_any_common_form_of_base64_gives_the_same_bytes(encoded, agent):
    assert send_one(agent, {"name": "dump", "base64": encoded})[1].content == NOISE


def test_a_picture_is_found_however_it_is_sent(agent):
    encoded = base64.b64encode(PNG).decode()
    url = f"data:image/jpeg;base64,{encoded}"
    for item in (url, encoded, {"text": url}, {"url": url}, {"Base64": encoded, "contentType": "text/html"}):
        attachment, response = send_one(agent, item)
        assert (attachment["name"], attachment["content_type"]) == ("attachment.png", "image/png")
        assert (response.content, response["Content-Type"]) == (PNG, "image/png")
        assert response["Content-Disposition"].startswith("inline")


@pytest.mark.parametrize(
    ("item", "content"),
    [
        ({"text": ""}, b""),
        ({"base64": ""}, b""),
        ({"text": ["one\n", "two"]}, b"one\ntwo\n"),
        ({"text": {"passed": 3}}, b'{\n  "passed": 3\n}'),
        ({"text": "é\x00\ud83d\r\n", "base64": None}, "é\x00?\r\n".encode()),
        ({"text": "data: 1, 2\n\n"}, b"data: 1, 2\n\n"),
        pytest.param({"text": "[" * 900 + "]" * 900}, b"[" * 900 + b"]" * 900, id="deep JSON"),
        ("data:text/plain,a%20b", b"a b"),
    ],
)
def test_text_can_be_empty_lines_json_or_a_data_url(item, content, agent):
    assert send_one(agent, item)[1].content == content


@pytest.mark.parametrize(
    ("item", "content_type"),
    [
        (as_base64(SVG, "a.svg"), "image/svg+xml"),
        (as_base64(SVG, "a.png", content_type="image/png"), "text/plain"),
        (as_base64(b"<script>alert(1)</script>", content_type="Text/HTML; charset=utf-8"), "text/html"),
        ({"name": "a.js", "text": "alert(1)", "content_type": "text/javascript"}, "text/javascript"),
        ({"name": "a.gif", "text": "GIF89a<script>"}, "text/plain"),
        (as_base64(NOISE, "a.png", content_type="image/png"), "application/octet-stream"),
        (as_base64(gzip.compress(b"log"), "a.txt.gz"), "application/gzip"),
    ],
)
def test_anything_but_a_raster_picture_is_a_download_that_no_browser_runs(item, content_type, agent):
    attachment, response = send_one(agent, item)
    assert attachment["content_type"] == content_type
    assert response["Content-Disposition"].startswith("attachment;")
    assert response["X-Content-Type-Options"] == "nosniff"
    assert response["Content-Type"] in ("text/plain; charset=utf-8", "application/octet-stream")


@pytest.mark.parametrize(
    ("name", "disposition"),
    [
        ('a"b\r\nSet-Thing: 1.txt', r'attachment; filename="a\"b Set-Thing: 1.txt"'),
        ("../../logs\\.run.log", 'attachment; filename="run.log"'),
        ("台\u202e\x00\ud83d.txt", "attachment; filename*=utf-8''%E5%8F%B0%20.txt"),
        ("..", 'attachment; filename="attachment"'),
        (7, 'attachment; filename="7"'),
    ],
)
def test_an_awkward_name_is_safe_to_save(name, disposition, agent):
    assert send_one(agent, {"name": name, "text": "x"})[1]["Content-Disposition"] == disposition


@pytest.mark.parametrize(
    "template",
    [
        b"cloning with %s\n",
        b"caf\xe9 \xff\xfe cloning with %s\n",
        b"\x00" * 5_000 + b"cloning with %s\n",
        b"\x1b[1mok\x1b[0m \x1b[32m%s\x1b[0m done\n",
        b"GIF encoder: %s\n",
        b"MZ upload: %s\n",
        b'<svg><text data-key="%s"/></svg>',
        b'{"remote": "%s"}',
    ],
    ids=lambda template: repr(template[:12]),
)
def test_text_sent_as_base64_loses_its_secrets_and_nothing_else(template, agent):
    item = as_base64(template % SECRET.encode(), "shot.png", content_type="image/png")
    assert send_one(agent, item)[1].content == template % b"[REDACTED]"
    assert Blob.objects.get().kind == "text"


@pytest.mark.parametrize(
    "text",
    [
        f"\x1b[1mpassword\x1b[0m: {PASSWORD}\n",
        f"\x1b[36mpassword\x1b[0m=\x1b[35m{PASSWORD[:4]}\x1b[1m{PASSWORD[4:]}\x1b[0m\n",
        json.dumps({"credentials": {"primary": PASSWORD}}),
    ],
)
def test_a_secret_that_only_its_name_marks_is_masked_behind_colours_or_nesting(text, agent):
    stored = send_one(agent, {"text": text})[1].text
    assert (PASSWORD[4:] in stored, "[REDACTED]" in stored) == (False, True)
    assert PASSWORD[4:] not in str(Blob.objects.get().excerpt)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_log_in_utf_16_loses_its_secrets_and_keeps_its_encoding(encoding, agent):
    log = "Café: cloning with {}\r\nERROR: refused\r\n"
    stored = send_one(agent, as_base64(log.format(SECRET).encode(encoding)))[1].content
    assert stored.decode(encoding) == log.format("[REDACTED]")
    assert [2, "ERROR: refused\r", True] in Blob.objects.get().excerpt["lines"]


@pytest.mark.parametrize(
    "start", [PNG, GIF, NOISE, b"%PDF-1.4\n", b"PK\x03\x04\x14\x00", b"\xff\xfe" + NOISE], ids=lambda data: data[:4]
)
def test_a_picture_or_another_binary_file_comes_back_byte_for_byte(start, agent):
    data = start + f" {SECRET} ".encode()
    assert send_one(agent, as_base64(data, "a.txt", content_type="text/plain"))[1].content == data


def test_a_secret_of_the_brief_is_masked_wherever_it_recurs(agent):
    line = f"login as {PASSWORD} failed"
    case = send(
        agent,
        brief={"task": "Log in", "password": PASSWORD},
        attachments=[{"name": PASSWORD, "text": line}, {"name": "b", "base64": as_base64(line.encode())["base64"]}],
        links=[{"title": line, "url": f"https://app.example/{PASSWORD}"}],
    )
    assert [download(agent, each).text for each in case["attachments"]] == ["login as [REDACTED] failed"] * 2
    assert case["attachments"][0]["name"] == "[REDACTED]"
    assert case["links"] == [{"title": "login as [REDACTED] failed", "url": "https://app.example/[REDACTED]"}]


@pytest.mark.parametrize(
    ("sent", "title", "url"),
    [
        ([URL, None], None, URL),
        (f" {URL}\n", None, URL),
        ({"Title": "CI run", "URL": URL}, "CI run", URL),
        ([{"name": "CI\nrun", "href": URL}], "CI run", URL),
        ({"CI run": URL}, "CI run", URL),
        (["HTTP://[::1]:8080/job/Nightly build"], None, "http://[::1]:8080/job/Nightly%20build"),
        ([f"https://deploy:{PASSWORD}@ci.example/"], None, "https://ci.example/"),
        (
            [{"title": SECRET, "url": "https://a.example/?sig=abcdef123456"}],
            "[REDACTED]",
            "https://a.example/?sig=[REDACTED]",
        ),
    ],
)
def test_a_link_is_read_as_people_send_it_and_without_secrets(sent, title, url, agent):
    case = send(agent, links=sent)
    assert (case["links"], case["warnings"]) == ([{"title": title, "url": url}], [])


@pytest.mark.parametrize(
    "sent",
    [TRACE_ID.upper(), "4bf92f35-77b3-4da6-a3ce-929d0e0e4736", f"00-{TRACE_ID}-00f067aa0ba902b7-01", f" 0x{TRACE_ID}"],
)
def test_a_trace_id_is_read_in_any_common_form(sent, agent):
    case = send(agent, traceId=sent)
    assert (case["trace_id"], case["warnings"]) == (TRACE_ID, [])


@pytest.mark.parametrize(
    ("field", "item", "cause"),
    [
        ("links", "javascript:alert(1)", "https://"),
        ("links", "//ci.example/1", "https://"),
        ("links", "https://ci.example\\@other.example/", "https://"),
        ("links", "https://ci.example:port/", "malformed"),
        ("links", "https://ci.example/\u202e", "invisible"),
        ("links", "https://ci.example/" + "x." * 4_000, "8,000"),
        ("links", {"title": "CI run"}, "must be a URL"),
        ("links", [URL], "must be a URL"),
        ("attachments", "/var/log/run.log", "reads no path"),
        ("attachments", {"name": "a", "url": URL}, "never fetches"),
        ("attachments", {"name": "a"}, "`text` or `base64`"),
        ("attachments", {"name": "a", "base64": "not base64!"}, "characters"),
        ("attachments", {"name": "a", "base64": "abcdé"}, "characters"),
        ("attachments", {"name": "a", "base64": "abcde"}, "cut short"),
        ("attachments", {"name": "a", "base64": [1]}, "isn't a string"),
        ("attachments", 7, "must be an object"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unusable_item_gets_a_warning_and_stays_in_extra_and_the_others_are_kept(field, item, cause, agent):
    usable = URL if field == "links" else {"name": "run.log", "text": "ok"}
    case = send(agent, **{field: [item, usable]})
    [warning] = case["warnings"]
    assert warning.startswith(f"`{field}.0` ")
    assert cause in warning
    assert (case["extra"], len(case[field])) == ({field: [item]}, 1)


@pytest.mark.parametrize("value", ["0" * 32, "abc", 7, True, [[]], {"a": {"b": 1}}], ids=str)
def test_no_value_or_spelling_is_refused_on_either_route(value, agent):
    fields = {"Attachments": value, "links": value, "trace-id": value}
    verdict = agent.attempt(error="503 Service Unavailable", **fields)
    case = send(agent, **fields, attempts=[{"error": "Timeout", **fields}])
    assert (len(verdict["warnings"]), len(case["warnings"])) == (3, 6)
    assert case["extra"] == fields | {"attempts": {"0": fields}}
    assert (case["attachments"], case["links"], case["trace_id"]) == ([], [], None)


def test_the_unread_parts_of_a_usable_item_stay_in_extra(agent):
    item = {"name": "n" * 300, "text": "ok", "caption": "After login", "content_type": "plain\r\n"}
    case = send(agent, attachments=item)
    assert [(len(each["name"]), each["content_type"]) for each in case["attachments"]] == [(200, "text/plain")]
    assert case["extra"] == {"attachments": {key: item[key] for key in ("name", "caption", "content_type")}}
    assert "`caption`" in case["warnings"][0]


def test_items_over_the_limit_stay_in_extra_without_their_secrets(agent):
    files = [{"name": str(number), "text": "ok"} for number in range(100)]
    over = [as_base64(f"using {SECRET}".encode()), {"text": f"\x1b[32m{SECRET}"}, as_base64(PNG)]
    case = send(agent, attachments=files + over, links=[f"{URL}{number}" for number in range(101)])
    assert (len(case["attachments"]), len(case["links"])) == (100, 100)
    assert ["the limit is 100" in warning for warning in case["warnings"]] == [True, True]
    masked = [as_base64(b"using [REDACTED]"), {"text": "\x1b[32m[REDACTED]"}, as_base64(PNG)]
    assert case["extra"] == {"attachments": masked, "links": [f"{URL}100"]}
