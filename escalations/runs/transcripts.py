"""The endpoints that return a stored transcript, from which an agent can continue its conversation."""

from typing import Any

from django.http import HttpResponse
from ninja import Field, Router, Schema

from escalations.accounts.authentication import ApiRequest, require_agent
from escalations.cases import queries
from escalations.intake.parsing.reports import parse_task_id
from escalations.lib.api import json_response, problem_response
from escalations.lib.json.fields import Fields
from escalations.models import Transcript

router = Router(tags=["Carrying out decisions"])


class StoredTranscript(Schema):
    transcript: Any = Field(description="As it was sent, but with its secrets masked.")


@router.get("/escalations/{id}/transcript", response=StoredTranscript)
def get_transcript(request: ApiRequest, id: str) -> HttpResponse:
    """The escalation's latest transcript, or else the last from an attempt before it. 404 if there is none."""
    return _respond(queries.latest_transcript(queries.find_without_related(request.auth.caller, id)), "escalation")


@router.get("/tasks/transcript", response=StoredTranscript)
def get_task_transcript(request: ApiRequest, task_id: str) -> HttpResponse:
    """The latest transcript from any report of the agent's task. 404 if there is none."""
    agent = require_agent(request)
    fields = Fields({"task_id": task_id})
    name = parse_task_id(fields, "task_id")
    fields.check()
    ids = Transcript.objects.filter(task__agent=agent, task__name=name).order_by("-pk").values("pk")
    return _respond(Transcript.objects.filter(pk__in=ids[:1]).first(), "task")


def _respond(transcript: Transcript | None, owner: str) -> HttpResponse:
    content = transcript and transcript.content
    if content is None:
        return problem_response(404, f"This {owner} has no transcript.")
    return json_response({"transcript": content})
