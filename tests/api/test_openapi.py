"""The API does what its OpenAPI document says, whatever Schemathesis sends it."""

import json

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from django.db import connection, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from escalations.api.root import api
from escalations.models import Agent
from escalations.models.attachments import Attachment
from tests.support.calls import FAILURE
from tests.support.everything import make_everything

DOCUMENT = json.loads(json.dumps(api.get_openapi_schema(path_prefix="/api/v1/")))
SCHEMA = schemathesis.openapi.from_dict(DOCUMENT)
OPERATIONS = {f"{method.upper()} {path}": (path, method) for path, item in DOCUMENT["paths"].items() for method in item}
# Leaves out the check that malformed requests are rejected, because reports are parsed leniently.
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
AGENT_PATHS = (
    "/escalations",
    "/attempts",
    "/withdraw",
    "/inbox",
    "/pass",
    "/take",
    "/park",
    "/resume",
    "/turns",
    "/lease",
    "/callback-secret",
    "/hold",
    "/continuations/release",
    "/collect",
)


@pytest.fixture(scope="module")
def made(django_db_setup, django_db_blocker):
    """Made once. Each test's own changes are rolled back to it."""
    with django_db_blocker.unblock(), transaction.atomic():
        yield make_everything("https://advisor.invalid")
        transaction.set_rollback(True)


@pytest.fixture
def application(monkeypatch):
    """The application, leaving the test's connection open as Django's test client does."""
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    return get_wsgi_application()


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_response_matches_the_document(name, made, db, application):
    path, method = OPERATIONS[name]
    operation = SCHEMA[path][method]
    caller = made.agent if path.endswith(AGENT_PATHS) else made.operator
    id = made.batch["id"] if "/batches/" in path else made.open["id"]
    if path.endswith("/take"):
        id = made.decided["id"]
    if path.endswith(("/inbox", "/pass")):
        Agent.objects.filter(pk=made.other_agent.record.pk).update(supervisor=caller.record)
        id = made.other_agent.escalate()["id"]

    def check(case):
        headers = {"Authorization": f"Bearer {caller.token}"}
        return case.call_and_validate(app=application, headers=headers, checks=CHECKS)

    # One valid call, so that a successful response is checked too.
    decision = {"action": "resubmit", "message": "Go on"}
    bodies = {"decision": decision, "batches": {"escalation_ids": [id], "decision": decision}}
    bodies |= {"take": {"holder": "a"}, "turns": {"task_id": "new", "brief": "Sync", "number": 1, "agent": "a"}}
    bodies["lease"] = {"task_id": "open", "holder": "a", "lease_seconds": 30}
    bodies |= {verb: {"task_id": "new", "holder": "a", "topics": []} for verb in ("hold", "release", "collect")}
    bodies |= {"assign": {"user": "admin"}, "snooze": {"minutes": 5}, "comments": {"text": "Looking"}}
    body = {"body": bodies.get(path.rpartition("/")[2], FAILURE | {"task_id": "new"})} if operation.body else {}
    if name == "GET /api/v1/turns":
        body = {"query": {"task_id": "new"}}
    if name == "GET /api/v1/tasks/transcript":
        caller, body = made.agent, {"query": {"task_id": made.open["task_id"]}}
    parameters = {"id": id} if "{id}" in path else {}
    if "{attachment_id}" in path:
        parameters["attachment_id"] = Attachment.objects.first().pk
    assert check(operation.Case(path_parameters=parameters, **body)).status_code < 300

    @settings(
        derandomize=True, max_examples=25, deadline=None, phases=[Phase.generate], suppress_health_check=HealthCheck
    )
    @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode), st.data())
    def check_generated(case, data):
        if "{id}" in path and data.draw(st.sampled_from([True, True, True, False])):
            case.path_parameters = parameters | {"id": id if "/batches/" in path else made.agent.escalate()["id"]}
        check(case)

    check_generated()
