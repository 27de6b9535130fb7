import base64

import pytest

from escalations.lib.redaction import redact_text
from tests.rendering.samples import approval_with, ask, case_with, data_url, encoded, png, texts
from tests.support.callers import case_path, html
from tests.support.decision_forms import decided, open_form, send

PICTURE = png(30_000)
KEY = "AKIA" + "Q7RT2MXW9PLB4ZCD"
PLACES = {
    "result": lambda text: {"result": {"status": "failed", "screenshot": text}},
    "blocker": lambda text: {"result": {"status": "blocked", "blockers": [f"A CAPTCHA: {text} stops me"]}},
    "finding": lambda text: {"result": {"status": "failed", "findings": [{"name": "Paid", "evidence": text}]}},
    "deep in a result": lambda text: {"result": {"a": [[[[[[[{"type": "image", "source": {"data": text}}]]]]]]]}},
    "brief": lambda text: {"brief": {"task": f"Match ![the design]({text})"}},
    "error": lambda text: {"error": f"No button in {text}"},
    "arguments": lambda text: {"error": "Refused", "operation": {"name": "post", "args": {"image": text}}},
    "question": lambda text: {"kind": "question", "question": f"Is **this** right? {text}"},
    "summary": lambda text: {"summary": f"Stuck at {text}"},
    "extra": lambda text: {"screenshot": text},
    "approval": lambda text: {"kind": "approval", "brief": {"task": "Post", "call": {"name": "post", "args": [text]}}},
}


@pytest.mark.parametrize("encode", [data_url, encoded])
@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_a_picture_is_inline_and_its_base64_is_on_no_page(agent, operator, place, encode):
    page = case_with(agent, operator, **place(encode(PICTURE)))
    link = page.css_first("a[data-picture]")
    assert link.attributes["href"] == link.css_first("img").attributes["src"]
    assert operator.pages.get(link.attributes["href"]).content == PICTURE
    task = operator.page(page.css_first(".case-path a").attributes["href"])
    for each in (page, task, operator.page("/"), operator.page("/tasks/")):
        assert "iVBORw0KGgo" not in each.html


def test_svg_is_not_a_picture(agent, operator):
    svg = "data:image/png;base64," + encoded(b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>')
    assert not case_with(agent, operator, result={"screenshot": svg}).css(".case img")


def test_an_approval_counts_its_pictures_and_hides_no_part_of_a_command(agent, operator):
    command = f"echo {data_url(png())}"
    page = approval_with(agent, operator, image=data_url(png()), command=command, input=f"{encoded(png())}\nreboot")
    assert "2 pictures are shown" in page.css_first(".caveats").text()
    assert texts(page, ".case-call dd")[1:] == [command, '" reboot"']


def test_amending_a_brief_of_ten_large_pictures_keeps_them_exactly(agent, operator):
    shots = [data_url(png(500_000, seed)) for seed in range(9)]
    wrapped = base64.encodebytes(png(500_000)).decode()
    brief = {"task": f"Match {shots[0]}", "shots": shots[1:], "wrapped": wrapped, "note": "[picture 0123456789ab]"}
    case = agent.escalate(brief=brief)
    page = operator.page(case_path(case))
    assert len(page.css("#brief img")) == 10
    assert len(page.html) < 100_000
    form = open_form(operator, case, "resubmit")
    operator.pages.post(f"{case_path(case)}decide/", form | {"task": form["task"].replace("Match", "Copy")})
    assert decided(agent, case)["brief"] == brief | {"task": f"Copy {shots[0]}"}


def test_a_changed_picture_is_named_in_the_briefs_diff(agent, operator):
    agent.attempt(brief={"task": "Pay", "page": data_url(png())}, error="Timeout")
    page = case_with(agent, operator, task_id="task", brief={"task": "Pay", "page": data_url(png(seed=1))}, error="No")
    assert page.css_first(".diff ins").text().count("picture") == 1
    assert "iVBORw0KGgo" not in page.html


def test_an_edited_call_keeps_its_picture(agent, operator):
    args = {"caption": "Old", "image": data_url(png(200_000))}
    approval = ask(agent, args)
    send(operator, approval, "resubmit", **{"arg-0": "New"})
    assert decided(agent, approval)["brief"]["call"]["args"] == args | {"caption": "New"}


def test_a_mistyped_placeholder_is_refused(agent, operator):
    case = agent.escalate(brief={"task": f"Match {data_url(png())}"})
    response = send(operator, case, "resubmit", task="Match [picture 0123456789ab]")
    assert response.status_code == 422
    assert "isn’t one of this brief’s pictures" in html(response).text()


def test_redaction_leaves_a_picture_that_spells_a_key_by_chance(agent, operator):
    picture = png(holding=base64.b64decode(f"AAA/{KEY}/AAA"))
    assert KEY in encoded(picture)
    page = case_with(agent, operator, error=f"Key {KEY} failed at {data_url(picture)}")
    assert operator.pages.get(page.css_first(".picture img").attributes["src"]).content == picture
    assert KEY not in page.html


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
def test_redaction_changes_no_random_picture(encode):
    for seed in range(30):
        text = encode(png(300_000, seed)).decode()
        assert redact_text(text) == text


def test_text_that_only_starts_like_a_picture_is_redacted():
    whole = encoded(png(301))
    for start in (whole[:60], whole[:76], whole, "/9j/4AAQSkZJRgABAQAAAQABAAD" + "A" * 37):
        for separator in "\n/ ":
            assert KEY not in redact_text(f"data:image/png;base64,{start}{separator}{KEY}")
    assert KEY not in redact_text(f"{whole[:80]}AAA/{KEY}/AAA{whole[80:]}")
    assert redact_text(f"password={whole}") == "password=[REDACTED]"
