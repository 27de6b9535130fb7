"""A seeded, random operator. Whatever they do, each stored decision is what the page showed when they sent it."""

import json
import os
import random
from contextlib import suppress

import pytest
from playwright.sync_api import Error

from tests.support.browsers import visit
from tests.support.driving import add_latency, press, set_undo_seconds

SEEDS = os.environ.get("DESK_SEEDS", "1 2").split()
STEPS = 120
MIN_DECISIONS = 10
WORDS = ["close the account", "retry", "use a key", "just in case", "1.10", "[see ticket 12]"]
KEYS = ["j", "k", "r", "e", "a", "u", "x", "b", "c", "m", "Escape", "Enter", "Tab", "Backspace", "Control+Enter"]
CLICKABLE = [
    ".case-row[data-count='1'] > a",
    ".case-row input",
    ".decision > summary",
    ".decision[open] .primary",
    ".decision[open] :is(textarea, input)",
    ".decision[open] [data-discard]",
    "[data-prefill]",
    "[data-reload]",
    ".toast button",
    ".toast a",
]
# Runs before the desk's scripts, and reads only what is on the screen at each gesture that asks to send.
WATCH = """
function noteWhatIsShown() {
  const form = document.querySelector(".decision[open] form");
  const listed = [...document.querySelectorAll("#members a[href^='/escalations/']")];
  for (const link of listed) sawCase({ at: Date.now(), id: link.pathname.split("/")[2], via: "batch" });
  if (!form?.checkVisibility()) return;
  const fields = [...form.querySelectorAll("textarea, select, input:not([type=hidden])")];
  sawCase({
    at: Date.now(),
    via: "page",
    name: document.querySelector(".case-path a").textContent,
    button: form.ariaLabel,
    fields: Object.fromEntries(fields.map((field) => [field.name, field.value])),
    version: document.querySelector("#brief").innerText.match(/version-\\d+/)[0],
  });
}
const watch = (type, isSend) => addEventListener(type, (event) => isSend(event) && noteWhatIsShown(), true);
watch("keydown", (event) => event.isTrusted && event.key === "Enter" && event.ctrlKey);
watch("click", (event) => event.isTrusted && event.target.closest("button.primary, [data-send]"));
"""
STORED = """
import json
from escalations.models import Decision
for each in Decision.objects.filter(decided_by_name="operator"):
    case = each.escalation
    held = case.events.filter(type="decision.held").order_by("pk").last()
    print(json.dumps({
        "id": case.public_id, "name": case.task.name, "via": each.via, "action": each.action, "message": each.message,
        "result": each.result, "handoff": each.handoff, "brief": each.brief and each.brief.content,
        "version": each.base_brief.content["version"],
        "at": (held.at if held and each.via == "page" else each.decided_at).timestamp() * 1000,
    }))
"""
ACTIONS = {"Resolve": "resolve", "Amend and resubmit": "resubmit", "Abort": "abort"}


class Driver:
    def __init__(self, page, server, seed):
        self.page = page
        self.server = server
        self.random = random.Random(seed)
        self.cases = []
        self.versions = 0

    def step(self):
        weights = {
            self.decide: 8, self.press_key: 6, self.type_text: 2, self.click: 6, self.pause: 4, self.go_back: 1,
            self.reload: 1, self.change_latency: 1, self.report: 3, self.follow_up: 2, self.close_elsewhere: 1,
        }  # fmt: skip
        (action,) = self.random.choices(list(weights), list(weights.values()))
        with suppress(Error):  # The page may be navigating, or the element gone.
            action()
            if not self.page.url.startswith(self.server.url) or self.random.random() < 0.2:
                self.return_to_desk()

    def return_to_desk(self):
        if not self.page.locator("#desk").count():
            self.page.goto(self.server.url)

    def decide(self):
        if self.random.random() < 0.5:  # Otherwise the keys go wherever the focus is.
            self.page.wait_for_timeout(800)
            press(self.page, "Escape")
        press(self.page, self.random.choice("rea"))
        self.type_text()
        press(self.page, *["Control+Enter"] * self.random.choice([0, 1, 1, 1, 2]))

    def press_key(self):
        press(self.page, self.random.choice(KEYS))

    def type_text(self):
        self.page.keyboard.type(self.random.choice(WORDS))

    def click(self):
        if targets := self.page.locator(self.random.choice(CLICKABLE)).filter(visible=True).all():
            self.random.choice(targets).click(click_count=self.random.choice([1, 1, 2]), timeout=500)

    def pause(self):
        self.page.wait_for_timeout(self.random.choice([100, 400, 800]))

    def go_back(self):
        self.page.go_back(wait_until="commit")

    def reload(self):
        self.page.reload()

    def change_latency(self):
        add_latency(self.page, self.random.choice([0, 50, 400]))

    def report(self, name=None):
        self.versions += 1
        name = name or f"job-{self.versions}"
        brief = {"task": f"Do {name}", "version": f"version-{self.versions}", "constraints": ["Be careful"]}
        error = self.random.choice([None, None, None, "401 Unauthorized"])
        severity = self.random.choice(["normal", "high"])
        self.cases.append(self.server.agent.escalate(task_id=name, brief=brief, error=error, severity=severity))

    def follow_up(self):
        if open_cases := self.server.agent.listed(state="open"):
            self.report(self.random.choice(open_cases)["task_id"])

    def close_elsewhere(self):
        path = f"/escalations/{self.random.choice(self.cases)['id']}"
        if self.random.random() < 0.5:
            self.server.agent.post(f"{path}/withdraw")
        else:
            self.server.caller("colleague").post(f"{path}/decision", {"action": "resubmit"})


def typed_value(fields, name):
    text = fields[name]
    return None if not text.strip() else json.loads(text) if fields[f"{name}-as"].endswith("json") else text


def expected_from(shown):
    fields = shown["fields"]
    expected = {"action": ACTIONS[shown["button"]], "message": fields["message"].strip(), "version": shown["version"]}
    expected |= {
        "result": typed_value(fields, "result") if "result" in fields else None,
        "brief": None,
        "handoff": None,
    }
    if "task" in fields:
        brief = json.loads(fields["rest"]) | {"task": fields["task"]}
        for key in ("constraints", "acceptance_criteria"):
            if key == "constraints" or fields[key]:
                brief[key] = [line for line in fields[key].split("\n") if line.strip()]
        if fields["retry_budget"]:
            brief["retry_budget"] = int(fields["retry_budget"])
        expected["brief"] = brief
        if fields["handoff"]:
            expected["handoff"] = {"agent": fields["handoff"], "payload": typed_value(fields, "payload")}
    return expected


@pytest.mark.parametrize("seed", SEEDS)
def test_every_stored_decision_is_what_the_page_last_showed_for_that_case(server, page, seed):
    set_undo_seconds(server, 2)
    sights = []
    page.expose_function("sawCase", lambda sight: sights.append(sight))
    page.add_init_script(WATCH)
    page.on("dialog", lambda dialog: dialog.accept())
    driver = Driver(page, server, seed)
    for _ in range(12):
        driver.report()
    visit(page, server)
    for _ in range(STEPS):
        driver.step()
    for _ in range(5 * STEPS):
        if len(server.agent.listed(state="decided", decided_by="operator")) >= MIN_DECISIONS:
            break
        driver.step()
    page.wait_for_timeout(100)  # Delivers the last sights.

    stored = [json.loads(line) for line in server.python(STORED).splitlines()]
    assert len(stored) >= MIN_DECISIONS
    for decision in stored:
        earlier = [sight for sight in sights if sight["at"] <= decision["at"] and sight["via"] == decision["via"]]
        if decision["via"] == "batch":
            assert decision["id"] in [sight["id"] for sight in earlier]
            continue
        expected = expected_from([sight for sight in earlier if sight["name"] == decision["name"]][-1])
        assert {name: decision[name] for name in expected} == expected
