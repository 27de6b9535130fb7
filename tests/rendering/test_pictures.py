import base64

import pytest
from django.urls import reverse

from escalations.lib.redaction import redact_text
from escalations.models import Agent
from tests.rendering.samples import approval_with, ask, case_with, data_url, encoded, png, texts
from tests.support.attachments import as_base64
from tests.support.callers import case_path, html
from tests.support.decision_forms import decided, form_on, open_form, send, values_of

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


def from_before_placeholders(form, **typed):
    """What release 1.0.0's form posts for a brief that is too large to show."""
    return {name: value for name, value in form.items() if not name.startswith(("placeholders", "arg-"))} | typed


@pytest.mark.parametrize("is_undone", [False, True])
def test_a_patch_from_a_form_that_had_no_placeholders_is_still_a_patch(agent, operator, is_undone):
    brief = {"task": "Pay", "context": {"shot": data_url(png(100_000)), "card": "old"}, "shop": "Acme"}
    case = agent.escalate(brief=brief)
    form = from_before_placeholders(open_form(operator, case, "resubmit"), rest='{"context": {"card": "new"}}')
    operator.pages.post(f"{case_path(case)}decide/", form)
    if is_undone:
        operator.pages.post(reverse("decide-undo", args=[case["id"]]))
        send(operator, case, "resubmit")
    assert decided(agent, case)["brief"] == brief | {"context": brief["context"] | {"card": "new"}}


def test_a_patch_to_a_call_from_a_form_that_had_no_placeholders_is_still_a_patch(agent, operator):
    post = {"image": data_url(png(100_000)), "caption": "Old"}
    approval = ask(agent, {"post": post, "pin": True})
    patch = '{"post": {"caption": "New"}, "pin": null}'
    form = from_before_placeholders(open_form(operator, approval, "resubmit"), rest=patch)
    operator.pages.post(f"{case_path(approval)}decide/", form)
    assert decided(agent, approval)["brief"]["call"]["args"] == {"post": post | {"caption": "New"}}


def test_an_undone_amendment_keeps_its_pictures_and_secrets(agent, operator):
    shot = data_url(png(100_000))
    brief = {"task": f"Match {shot} with {KEY}", "context": {"shot": shot}}
    case = agent.escalate(brief=brief)
    send(operator, case, "resubmit", task=open_form(operator, case, "resubmit")["task"] + " today")
    operator.pages.post(reverse("decide-undo", args=[case["id"]]))
    send(operator, case, "resubmit")
    assert decided(agent, case)["brief"] == brief | {"task": brief["task"] + " today"}


def test_an_amendment_is_carried_over_to_a_later_brief_with_another_picture(agent, operator):
    case = agent.escalate(task_id="pay", brief={"task": "Pay"})
    form = open_form(operator, case, "resubmit") | {"task": "Pay by card"}
    later = {"task": "Pay", "shot": data_url(png(100_000))}
    agent.escalate(task_id="pay", brief=later)
    rebased = values_of(form_on(html(operator.pages.post(f"{case_path(case)}decide/", form)), "resubmit"))
    assert "[picture " in rebased["rest"]
    operator.pages.post(f"{case_path(case)}decide/", rebased)
    assert decided(agent, case)["brief"] == later | {"task": "Pay by card"}


def test_a_placeholder_in_a_handoffs_payload_is_sent_as_its_picture(agent, operator):
    shot = data_url(png())
    case = agent.escalate(brief={"task": shot})
    Agent.objects.create(queue=Agent.objects.get().queue, name="designer")
    send(operator, case, "resubmit", handoff="designer", payload=open_form(operator, case, "resubmit")["task"])
    assert decided(agent, case)["handoff"] == {"agent": "designer", "payload": shot}


def test_a_diff_that_holds_a_picture_is_one_diff_in_an_approval(agent, operator):
    patch = f"--- a/a.css\n+++ b/a.css\n@@ -0,0 +1,3 @@\n+a {{\n+  background: url({data_url(png())});\n+}}\n"
    page = approval_with(agent, operator, patch=patch)
    assert texts(page, ".case-call .patch-counts") == ["+3 −0"]
    assert len(page.css(".case-call ins")) == 3


@pytest.mark.parametrize(
    "text",
    [
        f"/9j/{'A' * 40}/etc/shadow",
        base64.encodebytes(png(57 * 6 - 80)).decode() + "reboot",
    ],
    ids=["a path", "a word after full lines"],
)
def test_an_approval_hides_no_text_that_only_starts_like_a_picture(agent, operator, text):
    assert text in approval_with(agent, operator, input=text).css_first(".case-call").text()


def test_an_edit_that_only_changes_a_picture_shows_both(agent, operator):
    edit = {"old_string": f"url({data_url(png())})", "new_string": f"url({data_url(png(seed=1))})"}
    assert len(case_with(agent, operator, result={"edit": edit}).css(".attempt-facts img")) == 2


def test_a_later_questions_picture_is_inline_and_described(agent, operator):
    case = agent.escalate(task_id="pay")
    agent.escalate(task_id="pay", question=f"Is this right? {data_url(png())}")
    for path in (case_path(case), reverse("case-questions", args=[case["id"]])):
        image = operator.page(path).css_first("#follow-up img, #questions img")
        assert operator.pages.get(image.attributes["src"]).content == png()
        assert image.attributes["alt"] == "PNG picture, 380 bytes"


def test_salvaged_work_names_its_picture(agent, operator):
    page = case_with(agent, operator, result={"status": "partial", "artifacts": [{"shot": data_url(png())}]})
    assert "[picture]" in page.css_first("#resubmit-salvage").text()


def test_text_that_starts_with_gif_is_text(agent, operator):
    page = case_with(agent, operator, attachments=[as_base64(b"GIF export failed: no frames")])
    assert "no frames" in page.css_first("#attachments .log").text()


def test_a_later_question_that_was_cut_shows_its_whole_picture_and_the_words_after_it(agent, operator):
    case = agent.escalate(task_id="pay")
    agent.escalate(task_id="pay", question=f"I see {data_url(PICTURE)} May I pay?")
    follow_up = operator.page(case_path(case)).css_first("#follow-up")
    assert "May I pay?" in follow_up.text()
    assert operator.pages.get(follow_up.css_first("img").attributes["src"]).content == PICTURE
