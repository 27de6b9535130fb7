"""Trimming an oversized report."""

import base64

import pytest

from agency_client._json import dumps
from agency_client._trimming import fit

from .helpers import png

LIMIT = 100_000
MESSAGES = [{"role": "user", "content": f"{number} " + "é" * 500} for number in range(1000)]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("transcript", MESSAGES),
        ("transcript", {"model": "m", "messages": MESSAGES}),
        ("transcript", "\x00" * 200_000),
        ("transcript", [{"role": "tool", "content": "x" * 1_000_000}]),
        ("transcript", [{"role": "tool", "content": list(range(100_000))}]),
        ("result", {**{str(number): number for number in range(50_000)}, "status": "done"}),
        ("error", "x" * 200_000),
        ("attempts", [{"error": "x"}] * 501),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else type(value).__name__,
)
def test_the_report_fits_and_names_what_was_trimmed(name, value):
    report, warnings = fit({"brief": {"task": "x" * 30_000}, name: value}, LIMIT)
    assert len(dumps(report)) <= LIMIT
    assert report["brief"] == {"task": "x" * 30_000}
    assert [warning.split(":")[0] for warning in warnings] == [name]
    assert name != "result" or report["result"]["status"] == "done"


def test_the_start_and_end_are_kept_and_the_gap_is_counted():
    kept = fit({"transcript": MESSAGES}, LIMIT)[0]["transcript"]
    assert (kept[:2], kept[3:]) == (MESSAGES[:2], MESSAGES[3 - len(kept) :])
    assert kept[2]["content"].startswith(f"[{1001 - len(kept)} messages trimmed")
    assert len(dumps(kept)) > LIMIT * 0.95


def test_a_report_that_fits_is_left_alone():
    assert fit({"transcript": MESSAGES[:10]}, LIMIT) == ({"transcript": MESSAGES[:10]}, [])


def picture(size, seed=0):
    return base64.b64encode(png(size, seed)).decode()


@pytest.mark.parametrize(
    "write",
    [
        lambda data: base64.b64encode(data).decode(),
        lambda data: base64.urlsafe_b64encode(data).decode(),
        lambda data: base64.encodebytes(data).decode(),
        lambda data: f"data:image/png;base64,{base64.b64encode(data).decode()}",
        lambda data: f"Here: ![page](data:image/png;base64,{base64.b64encode(data).decode()}) Done.",
    ],
    ids=["base64", "URL-safe", "wrapped", "data URL", "in Markdown"],
)
def test_the_oldest_pictures_are_dropped_whole_before_any_text(write):
    messages = [{"role": "tool", "content": [f"Step {n}", write(png(30_000, n))]} for n in range(6)]
    kept = fit({"transcript": messages}, LIMIT)[0]["transcript"]
    assert kept[4:] == messages[4:]
    assert [message["content"][0] for message in kept] == [f"Step {n}" for n in range(6)]
    dropped = {"[… a picture was trimmed …]", "Here: ![page]([… a picture was trimmed …]) Done."}
    assert {message["content"][1] for message in kept[:4]} < dropped


def test_the_latest_picture_survives_a_transcript_whose_text_is_too_long():
    last = {"role": "tool", "content": picture(25_000)}
    report, _ = fit({"transcript": [*MESSAGES, last]}, 3 * LIMIT)
    assert report["transcript"][-1] == last
    assert len(dumps(report)) <= 3 * LIMIT


def test_a_picture_in_an_oversized_result_is_dropped_whole():
    report, _ = fit({"result": {"status": "failed", "screenshot": picture(LIMIT)}}, LIMIT)
    assert report["result"] == {"status": "failed", "screenshot": "[… a picture was trimmed …]"}


@pytest.mark.parametrize("line", ["plain", "é🙂" * 10, "\x1b\x00" * 10])
def test_logs_keep_their_ends_and_the_latest_pictures_stay_whole(line):
    log = "".join(f"{number} {line}\n" for number in range(20_000))
    pictures = [{"name": f"{n}.png", "base64": picture(25_000, n)} for n in range(4)]
    small = {"name": "change.diff", "text": "+one\n"}
    report, warnings = fit(
        {"error": "Failed", "attachments": [{"name": "a.log", "text": log}, *pictures, small]}, LIMIT
    )

    cut, *whole, note = report["attachments"]
    notice, _, end = cut["text"].partition("\n")
    assert (notice, log.endswith(f"\n{end}")) == ("[… the start was trimmed …]", True)
    assert whole == [*pictures[2:], small]
    assert "left out 0.png: there is no room" in note["text"]
    assert len(warnings) == 3
    assert LIMIT * 0.8 < len(dumps(report)) <= LIMIT


@pytest.mark.parametrize(("fields", "is_whole"), [({}, False), ({"resume_state": {}}, True)])
def test_attachments_share_the_room_with_a_transcript_unless_an_agent_continues_from_it(fields, is_whole):
    report, _ = fit({"transcript": MESSAGES[:80], "attachments": [{"text": "line\n" * LIMIT}], **fields}, LIMIT)
    assert (report["transcript"] == MESSAGES[:80]) is is_whole
    assert report["attachments"][0]["text"].endswith("line\n")
    assert len(dumps(report)) <= LIMIT


def test_the_latest_of_too_many_attachments_are_kept():
    report, warnings = fit({"attachments": [{"text": str(number)} for number in range(150)]}, LIMIT)
    assert [item["text"] for item in report["attachments"][:-1]] == [str(number) for number in range(51, 150)]
    assert warnings == ["attachments: left out the first 51 attachments: a report can have 100."]
