"""List the URLconf's routes, and fill them in with the ids from `make_everything`."""

import re

from django.contrib.auth.tokens import default_token_generator
from django.urls import URLResolver, get_resolver

from escalations.lib.pictures import parse_picture
from escalations.models import Escalation, Transcript
from escalations.oncall.views.feeds import feed_url
from escalations.viewer.sources import picture_url, text_url
from tests.support.everything import MARK, SCREENSHOT

_PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")


def all_routes(resolver=None, prefix="/"):
    """Every route, with `*` in place of its parameters."""
    routes = []
    for entry in (resolver or get_resolver()).url_patterns:
        route = prefix + _PARAMETER.sub("*", str(entry.pattern))
        routes += all_routes(entry, route) if isinstance(entry, URLResolver) else [route]
    return list(dict.fromkeys(routes))


def path_for(route, made):
    """Fill in each parameter by the segment before it. A new kind of parameter fails until it is listed."""
    case = Escalation.objects.get(public_id=made.open["id"])
    person = made.colleague.record
    transcript = Transcript.objects.get()
    values = {
        "agents": made.agent.record.pk,
        "attachments": case.task.attachments.first().pk,
        "attempts": 1,
        "batches": made.batch["id"],
        "channels": made.channel.pk,
        "escalations": (made.decided if route.endswith(("/rule/", "/as-decided/")) else made.open)["id"],
        "events": case.events.first().pk,
        "feeds": feed_url(made.schedule, person).rpartition("/")[2].removesuffix(".ics"),
        "groups": made.queue.group_mappings.get().pk,
        "incidents": f"{case.queue_id}-{case.fingerprint}",
        "invitations": made.queue.invitations.get().pk,
        "link": "offer",
        "members": person.pk,
        "outages": made.outage.pk,
        "overrides": made.schedule.overrides.get().pk,
        "parts": 1,
        "password": person.pk,
        "pictures": picture_url(transcript, parse_picture(SCREENSHOT)).split("/")[2],
        "policies": made.policy.pk,
        "rules": made.rule.pk,
        "runs": "nightly",
        "schedules": made.schedule.pk,
        "settings": made.queue.name,
        "slack": made.slack_link.pk,
        "tasks": case.task_id,
        "texts": text_url(transcript, MARK).split("/")[2],
        "tokens": (made.admin if route.startswith("/account/") else made.agent).record.tokens.get().pk,
        "transcripts": transcript.pk,
    }
    if route == "/escalations/*/approvers/":
        values["escalations"] = made.unmet["id"]
    if route.startswith(("/setup/", "/invitations/")):
        return route.replace("*", made.invitation_path.split("/")[2])
    route = route.replace("/password/*/*", f"/password/*/{default_token_generator.make_token(person)}")
    return re.sub(r"([\w-]+)/\*", lambda found: f"{found[1]}/{values[found[1]]}", route)
