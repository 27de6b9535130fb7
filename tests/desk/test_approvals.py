"""An approval shows all that will run."""

import json
import re

import pytest

from escalations.models import Event, Task
from tests.support.callers import case_path, html
from tests.support.decision_forms import decided, form_on, open_form, send
from tests.support.desk import words

COMMAND = 'DB_PASSWORD="x9hunter$(rm -r /srv/ledger)tail77" ./migrate'
SHOWN = 'DB_PASSWORD="[REDACTED]$(rm -r /srv/ledger)[REDACTED]" ./migrate'
DELICATE = {
    "command": COMMAND,
    "pa\u200bth\n": "\n\u202etxt.bd_evil\r\n\x00\ud800 ⟦U+202E⟧ ❤\ufe0f",
    "env": {"password": "ab`id`cd", "note": "[REDACTED]`id`[REDACTED]", "tokens": 3, "secrets": ["a$(b)", "c", 1234]},
    "retries": 2,
}


def ask(agent, args, name="run", call=None, **report):
    brief = {"task": "Migrate", "call": {"name": name, "args": args, **(call or {})}}
    body = json.dumps({"kind": "approval", "brief": brief, **report})
    return agent.post("/escalations", body).json()


def approved(agent, approval):
    return decided(agent, approval)["brief"]["call"]["args"]


def shown_call(member, approval, page=""):
    return member.page(case_path(approval) + page).css_first(".case-call")


def caveats(operator, approval):
    return [words(item) for item in operator.page(case_path(approval)).css(".caveats li")]


def nested(depth, value):
    return nested(depth - 1, {"in": value}) if depth else value


def task_path():
    return f"/tasks/{Task.objects.get().pk}/"


@pytest.mark.parametrize(
    "args",
    [
        {"sql": "x " * 100_000 + "THE END"},
        {"script": "ls" + "\n" * 100 + "THE END"},
        nested(90, "THE END"),
        {"ids": [*range(20_000), "THE END"]},
        {f"key{number}": 1 for number in range(40)} | {"THE END": 1},
        [[[*range(30)]] * 30, ["THE END"]],
    ],
    ids=["long", "tall", "deep", "list", "keys", "many"],
)
def test_a_large_argument_is_folded_but_whole_and_the_approver_is_told(agent, operator, args):
    approval = ask(agent, args)
    assert "THE END" in shown_call(operator, approval).css("details")[-1].text()
    assert "folded" in caveats(operator, approval)[-1]
    assert send(operator, approval, "resubmit").status_code == 302
    assert approved(agent, approval) == args


def test_long_names_falsy_arguments_and_other_fields_of_the_call_are_shown(agent, operator):
    approval = ask(agent, 0, name="n" * 300 + "ame", call={"k" * 300 + "ey": "/srv "})
    assert words(shown_call(operator, approval)) == f'{"n" * 300}ame 0 Other fields of the call{"k" * 300}ey"/srv "'


@pytest.mark.parametrize(
    ("args", "notes"),
    [
        ({"path": "/tmp"}, ["No value is masked."]),
        ({"password": "abc", "url": "redis://:hunter2@db"}, ["2 values are masked."]),
        ({"command": COMMAND}, ["1 value is masked.", "It holds 1 shell command, shown next to [REDACTED]."]),
        (
            {"password": "a b!"},
            ["1 value is masked.", "A masked value holds shell characters, such as a space or a quote."],
        ),
        ({"a\u200b": 1}, ["No value is masked.", "The call has invisible or unusual characters, shown as ⟦U+…⟧."]),
    ],
)
def test_notes_beside_the_button_say_what_is_not_in_plain_view(agent, operator, args, notes):
    assert caveats(operator, ask(agent, args, editable=False)) == notes


@pytest.mark.parametrize(
    ("args", "subject"),
    [
        ({"command": 'echo "password="; rm -r /srv/ledger; echo "done"'}, "A masked value of 26 characters"),
        (
            {"command": 'echo "-----BEGIN PRIVATE KEY-----"\nrm /srv/ledger/db\necho "-----END PRIVATE KEY-----"'},
            "A masked value of 78 characters",
        ),
        ({"password": "a;b", "secret": "a|ledger", "token": "a b c d e f"}, "2 masked values of up to 8 characters"),
    ],
)
def test_a_mask_that_could_hide_a_whole_command_stays_but_gets_a_stronger_note(agent, operator, args, subject):
    approval = ask(agent, args)
    [note] = caveats(operator, approval)[1:]
    assert note.startswith(f"{subject} could hide a whole command")
    assert "shell characters" in note
    assert "could hide a whole command" in operator.read(approval)["warnings"][-1]
    assert "ledger" not in shown_call(operator, approval).text()


def test_the_form_on_its_own_page_shows_the_call(agent, operator):
    assert SHOWN in shown_call(operator, ask(agent, {"command": COMMAND}, editable=False), "decide/").text()


def test_the_fields_show_commands_and_markers_and_send_the_exact_values(agent, operator):
    approval = ask(agent, DELICATE)
    form = form_on(operator.page(case_path(approval)), "resubmit")
    assert form.css_first("[name=arg-0]").text() == SHOWN
    assert form.css_first("[for=resubmit-arg-1]").text() == "pa⟦U+200B⟧th⟦U+000A⟧"
    assert not re.search("hunter|tail77|\u202e|\u200b", form.html)
    send(operator, approval, "resubmit")
    assert approved(agent, approval) == DELICATE


@pytest.mark.parametrize(
    ("field", "old", "new"),
    [("arg-0", "./migrate", "./check"), ("arg-1", "evil", "good"), ("arg-2", '"tokens": 3', '"tokens": 4')],
)
def test_editing_one_part_leaves_the_secrets_and_invisible_characters_exact(agent, operator, field, old, new):
    approval = ask(agent, DELICATE)
    send(operator, approval, "resubmit", **{field: open_form(operator, approval, "resubmit")[field].replace(old, new)})
    assert approved(agent, approval) == json.loads(json.dumps(DELICATE).replace(old, new))


@pytest.mark.parametrize(
    "typed", ["[REDACTED]", "[REDACTED]$(ls)[REDACTED]", "[REDACTED]$(reboot)", "[REDACTED]$(reboot)$(reboot)"]
)
def test_a_mask_never_brings_back_a_command_that_the_operator_changed_or_removed(agent, operator, typed):
    approval = ask(agent, {"password": "x9$(reboot)z"})
    response = send(operator, approval, "resubmit", **{"arg-0": typed})
    assert response.status_code == 422
    assert "Put it back as it was" in response.text
    assert open_form(operator, approval, "resubmit")["arg-0"] == "[REDACTED]$(reboot)[REDACTED]"


def test_a_masked_value_with_a_command_can_be_replaced_whole(agent, operator):
    approval = ask(agent, COMMAND)
    send(operator, approval, "resubmit", args='DB_PASSWORD="new" ./migrate')
    assert approved(agent, approval) == 'DB_PASSWORD="new" ./migrate'


def preview(operator, approval, **typed):
    return html(send(operator, approval, "resubmit", preview="1", **typed)).css_first(".diff")


def test_the_diff_of_an_unedited_approval_speaks_of_the_call(agent, operator):
    approval = ask(agent, DELICATE)
    live = operator.pages.post(f"{case_path(approval)}decide/preview/", open_form(operator, approval, "resubmit"))
    assert words(html(live).body) == words(preview(operator, approval)) == "The call is unchanged."
    assert words(preview(operator, agent.escalate())) == "The brief is unchanged."


@pytest.mark.parametrize(
    ("password", "is_changed"), [("newpass99", True), ("[REDACTED]", False), ("x9hunter22", False)]
)
def test_the_diff_reports_a_changed_secret_in_text_that_has_other_edits(agent, operator, password, is_changed):
    approval = ask(agent, {"command": 'DB_PASSWORD="x9hunter22" ./migrate'})
    diff = preview(operator, approval, **{"arg-0": f'DB_PASSWORD="{password}" ./migrate --all'})
    assert diff.css_first("ins").text() == 'Now: DB_PASSWORD="[REDACTED]" ./migrate --all'
    assert ("A secret is changed too" in diff.text()) is is_changed


def test_the_diff_shows_commands_and_a_removed_invisible_character(agent, operator):
    approval = ask(agent, {"command": COMMAND + " live\u200b_db"})
    diff = preview(operator, approval, **{"arg-0": SHOWN + " live_db"})
    assert diff.css_first("del").text() == f"Was: {SHOWN} live⟦U+200B⟧_db"


def test_the_diff_shows_every_changed_part_of_a_long_text_and_shortens_the_rest(agent, operator):
    filler = "same " * 2_000
    added = "new " * 2_000 + "last"
    approval = ask(agent, {"a": f"{filler}one {filler}", "b": f"first {filler}", "c": 1})
    typed = {"arg-0": f"{filler}two {filler}", "arg-1": f"second {filler}{added}", "rest": json.dumps({"d": added})}
    short, far_apart, new = (each.text() for each in preview(operator, approval, **typed).css("ins"))
    assert " two " in short
    assert len(short) < 1_000
    assert far_apart.startswith("Now: second")
    assert far_apart.endswith(added)
    assert new.endswith(added)


@pytest.mark.parametrize("count", [50, 1_500])
def test_the_diff_drops_no_change_however_many_there_are(agent, operator, count):
    rest = json.dumps({f"key{number}": f"value{number}" for number in range(count)})
    assert f"value{count - 1}" in preview(operator, ask(agent, {}), rest=rest).text()


def test_a_decided_approval_shows_the_arguments_that_were_approved(agent, operator):
    approval = ask(agent, {"amount": 2000, "command": COMMAND})
    operator.decide(approval, patch={"call": {"args": {"amount": 20}}})
    for path in (case_path(approval), f"{case_path(approval)}as-decided/", task_path()):
        assert [value.text() for value in operator.page(path).css_first(".case-call").css("dd")] == ["20", SHOWN]
    assert words(operator.page(case_path(approval)).css_first(".case-ask h2")) == "The approved call, as edited"


def test_the_record_of_an_approval_marks_invisible_characters(agent, operator):
    approval = ask(agent, {"pa\u2060th": "\u202etxt.bd_evil"}, name="r\u00a0m", question="Safe\u200b?")
    operator.decide(approval)
    for path in (f"{case_path(approval)}as-decided/", task_path(), "/history/"):
        text = operator.pages.get(path).text
        assert all(shown in text for shown in ("Approve r⟦U+00A0⟧m", "pa⟦U+2060⟧th", "⟦U+202E⟧txt"))
        assert not re.search("[\u202e\u2060\u200b]", text)


def test_the_api_keeps_plain_masks_and_warns_a_person_of_the_command(agent, operator):
    approval = ask(agent, {"command": COMMAND})
    read = operator.read(approval)
    assert read["brief"]["call"]["args"] == {"command": 'DB_PASSWORD="[REDACTED]" ./migrate'}
    assert read["warnings"] == ["A masked value in the call holds a command: $(rm -r /srv/ledger)"]
    assert agent.read(approval)["warnings"] == []
    operator.decide(approval, brief=read["brief"])
    assert approved(agent, approval) == {"command": COMMAND}


@pytest.mark.parametrize(("action", "verb"), [("resubmit", "Approved"), ("abort", "Rejected")])
def test_every_page_says_approved_or_rejected(agent, operator, action, verb):
    approval = ask(agent, {"amount": 20})
    operator.decide(approval, action, message="Checked")
    event = Event.objects.get(type="escalation.decided")
    places = {
        case_path(approval): ".case",
        f"{case_path(approval)}as-decided/": "main",
        task_path(): "main",
        "/history/": "#results",
        f"/events/{event.pk}/": "main",
    }
    for path, selector in places.items():
        text = operator.page(path).css_first(selector).text()
        assert verb in text
        assert not re.search("resubmit|abort", text, re.IGNORECASE)


def test_the_filter_and_the_figures_that_include_approvals_name_them(agent, operator):
    operator.decide(ask(agent, {}), "abort", message="No")
    options = [option.text() for option in operator.page("/history/").css("[name=decision] option")]
    assert options == ["Any", "Resubmitted", "Resolved", "Aborted", "Approved", "Answered", "Rejected"]
    assert "0 aborted · 1 rejected" in operator.page("/insights/").css_first("#outcomes").text()


@pytest.mark.parametrize("report", [{}, {"summary": "Delete \u202etxt.bd_evil"}])
def test_the_title_the_row_and_the_brief_mark_invisible_characters(agent, operator, report):
    approval = ask(agent, {"command": COMMAND, "path": "\u202etxt"}, name="r\u202em", task_id="t\u202e1", **report)
    assert "⟦U+202E⟧" in operator.page("/").css_first(".case-row b").text()
    page = operator.page(case_path(approval))
    as_json = page.css_first("#brief a").attributes["href"]
    for path in (case_path(approval), f"{case_path(approval)}decide/", as_json):
        text = operator.pages.get(path).text
        assert "\u202e" not in text
        text = re.sub("<wbr>|</?span[^>]*>", "", text)
        assert text.count("[REDACTED]$(rm -r /srv/ledger)") == text.count("DB_PASSWORD") > 0


def test_a_rejection_without_a_message_is_not_called_an_abort(agent, operator):
    assert "A rejection needs a message" in send(operator, ask(agent, {}), "abort").text
