"""Fill and send the decision forms as a browser without JavaScript would."""

import re
from datetime import timedelta

from escalations import clock
from tests.support.callers import case_path


def form_on(page, action):
    return page.css_first(f".decision[data-action={action}] form")


def values_of(form):
    """What a browser would send if nothing were touched."""
    values = {
        field.attributes["name"]: field.attributes.get("value") or ""
        for field in form.css("input:not([type=checkbox])")
    }
    values |= {field.attributes["name"]: re.sub(r"\r?\n", "\r\n", field.text()) for field in form.css("textarea")}
    for field in form.css("select"):
        chosen = field.css_first("option[selected]") or field.css_first("option")
        values[field.attributes["name"]] = chosen.attributes["value"] or ""
    return values


def open_form(operator, escalation, action, /, **query):
    return values_of(form_on(operator.page(f"{case_path(escalation)}decide/", **query), action))


def send(operator, escalation, action, **typed):
    return operator.pages.post(f"{case_path(escalation)}decide/", open_form(operator, escalation, action) | typed)


def decided(agent, escalation):
    """The decision that the agent gets once the time to undo it has passed."""
    with clock.set_to(clock.now() + timedelta(seconds=5)):
        return agent.poll(escalation)["decision"]
