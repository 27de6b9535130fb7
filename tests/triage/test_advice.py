import base64
import json

import pytest

from escalations.triage import assess
from escalations.triage.advice import Advice, UnusableAnswer, build_prompt, enforce_limits, parse_advice
from escalations.triage.state import TriageState
from escalations.triage.types import Limits
from tests.support.attachments import PNG
from tests.triage.helpers import AMBIGUOUS, PERMANENT, TRANSIENT, VALIDATION, make_round, report

GOOD = {"summary": "It is busy.", "error_class": "transient", "step": "retry", "change": "Wait."}
WRITE = {"effect": "write"}


def situation(*reports):
    *earlier, last = reports
    return TriageState(last, assess(last), make_round(*earlier), Limits(spend_cap_usd=5))


@pytest.mark.parametrize(
    "answer",
    [
        json.dumps(GOOD),
        f"Here {{you}} go:\n```json\n{json.dumps(GOOD)}\n```\nAnything else?",
        f'<think>Perhaps {{"step": "abort"}}</think>{json.dumps(GOOD)}',
        json.dumps(GOOD | {"step": " RETRY", "summary": "It is\nbusy.", "confidence": 1}),
    ],
)
def test_advice_is_parsed_despite_surrounding_text(answer):
    assert parse_advice(answer) == Advice(**GOOD)


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ("", "no JSON"),
        (json.dumps(GOOD)[:-9], "no JSON"),
        ('{"a":' * 20_000, "no JSON"),
        (json.dumps(GOOD | {"step": "approve"}), "step isn't one of"),
        (json.dumps(GOOD | {"error_class": ["transient"]}), "error_class isn't one of"),
        (json.dumps(GOOD | {"summary": " "}), "no summary"),
        (json.dumps(GOOD | {"change": {"task": "x"}}), "change isn't text"),
    ],
    ids=range(7),
)
def test_an_invalid_answer_is_rejected(answer, problem):
    with pytest.raises(UnusableAnswer, match=problem):
        parse_advice(answer)


def test_the_models_text_is_masked_clipped_and_storable():
    summary = parse_advice(
        json.dumps(GOOD | {"summary": f"\x00\ud800 sk-ant-api03-{'Ab1x' * 20} {'la ' * 999}"})
    ).summary
    assert summary.startswith("\ufffd\ufffd ")
    assert "Ab1xAb1x" not in summary
    assert len(summary) <= 500


@pytest.mark.parametrize(
    ("reports", "plain", "modified"),
    [
        ([report(error=TRANSIENT)], True, True),
        ([report(error=PERMANENT)], False, True),
        ([report(error=VALIDATION)], False, True),
        ([report(error=VALIDATION, operation=WRITE)], False, True),
        ([report(error=TRANSIENT, operation=WRITE)], False, False),
        ([report(error=TRANSIENT, operation=WRITE | {"idempotent": True})], True, True),
        ([report(error=TRANSIENT)] * 4, False, False),
        ([report(error=TRANSIENT, retry_budget=99)] * 8, False, False),
        ([report(error=TRANSIENT, cost_usd=6)], False, False),
    ],
)
def test_a_retry_beyond_the_limits_is_overruled(reports, plain, modified):
    for step, allowed in [("retry", plain), ("retry_with_modification", modified), ("abort", True)]:
        advice = enforce_limits(Advice(**GOOD | {"step": step}), situation(*reports))
        assert (advice.step, bool(advice.overruled)) == ((step, False) if allowed else ("escalate", True))


def test_a_retry_is_overruled_if_the_model_calls_the_error_permanent():
    advice = Advice(**GOOD | {"error_class": "permanent"})
    assert enforce_limits(advice, situation(report(error=AMBIGUOUS))).step == "escalate"


def test_the_prompt_is_short_however_long_the_report():
    text = "word " * 20_000
    huge = report(brief={"task": text, "goal": text}, error={"message": text}, operation={"name": "a", "args": text})
    assert len(build_prompt(situation(*[huge] * 10), "loop")[-1]["content"]) < 7000


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
def test_a_picture_in_an_error_reaches_neither_the_prompt_nor_the_fingerprint(encode):
    reports = [report(error={"message": f"No button: {encode(PNG + each * 40_000).decode()}"}) for each in (b"a", b"b")]
    prompt = build_prompt(situation(*reports), "loop")[-1]["content"]
    assert ("No button: [picture]" in prompt, len(prompt) < 1000) == (True, True)
    assert len({assess(each).diagnosis.fingerprint for each in reports}) == 1
