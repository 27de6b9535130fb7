"""This version is compatible with every release that `scripts/freeze_release.py` froze in a folder here."""

import copy
import gzip
import json
from pathlib import Path

import httpx
import pytest

from tests.support.contracts import breaking_changes
from tests.support.everything import BRIEF, EMAIL, LONG_TRANSCRIPT, MARK
from tests.support.servers import log_in_over_http

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/facts.json"))
READ_EVERY_ROW = """
import json
from django.apps import apps
from escalations.models.oncall import Channel

rows = {model._meta.db_table: len(model.objects.all()) for model in apps.get_models(include_auto_created=True)}
print(json.dumps([rows, Channel.objects.get().target]))
"""
EXTEND_RULES = """
from escalations.models.rules import Rule

Rule.objects.update(expires_at="2999-01-01T00:00:00Z")
"""
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@pytest.fixture
def document(client):
    return client.get("/api/v1/openapi.json").json()


@each_release
def test_the_api_has_only_grown(release, document):
    assert breaking_changes(json.loads((release / "openapi.json").read_text()), document) == []


def install(release, installations):
    """A stopped server on the release's database, and the release's facts."""
    facts, server = json.loads((release / "facts.json").read_text()), installations.make_on("")
    (server.folder / "agency.sqlite3").write_bytes(gzip.decompress((release / "agency.sqlite3.gz").read_bytes()))
    (server.folder / "secret-key").write_text(facts["secret_key"])
    return server, facts


@each_release
@pytest.mark.parametrize("way", ["in place", "through a backup"])
def test_its_database_migrates_and_opens_whole(release, way, installations, tmp_path):
    server, facts = install(release, installations)
    if way == "through a backup":
        backup, server = server.run("backup", tmp_path).stdout.strip(), installations.make()
        server.run("restore", backup)

    server.run("audit", "verify", "--head", facts["head"])
    rows, target = json.loads(server.python(READ_EVERY_ROW))
    assert {table: count for table, count in facts["rows"].items() if rows.get(table, 0) < count} == {}
    assert target == EMAIL

    server.tokens["ledger-bot"] = facts["token"]
    server.start()
    assert json.dumps(server.agent.read(facts["open"])["brief"]) == json.dumps(BRIEF | {"run_id": "nightly"})
    assert facts["open"]["id"] in [each["id"] for each in server.agent.listed(q=MARK)]
    assert server.agent.escalate(task_id="open")["id"] == facts["open"]["id"]
    with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as browser:
        log_in_over_http(browser, "operator")
        assert f"Ask the {MARK} team" in browser.get(f"/escalations/{facts['open']['id']}/").text


def test_the_fingerprints_and_the_rule_of_the_first_release_go_on_matching(installations):
    server, facts = install(RELEASES[0], installations)
    server.tokens["ledger-bot"] = facts["token"]
    server.run("migrate")
    server.python(EXTEND_RULES)
    server.start()
    stored = facts["open"]
    new = server.agent.escalate(task_id="new", error="401 Unauthorized: the API key was revoked")
    assert server.agent.read(stored)["fingerprint"] == stored["fingerprint"] != new["fingerprint"]
    assert {stored["id"], new["id"]} <= {each["id"] for each in server.agent.listed(fingerprint=stored["fingerprint"])}
    decided = server.agent.escalate(task_id="prices", error="TimeoutError: the price list didn't load")
    assert decided["decision"]["decided_by"]["type"] == "rule"


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)
def test_its_votes_transcripts_and_parked_work_are_still_usable(release, installations):
    server, facts = install(release, installations)
    server.tokens["ledger-bot"] = facts["token"]
    server.run("migrate")
    server.tokens["operator"] = server.run("token", "create", "--user", "colleague").stdout.strip()
    server.start()
    assert server.agent.get(f"/escalations/{facts['parked']['id']}/transcript").json()["transcript"] == LONG_TRANSCRIPT
    assert server.agent.post("/tasks/resume", {"task_id": "parked"}).json()["resume_state"] == {"step": 3}
    assert [vote["name"] for vote in server.operator.decide(facts["voted"])["approved_by"]] == ["operator", "colleague"]


def changed(document, change):
    new = copy.deepcopy(document)
    change(new["paths"], new["components"]["schemas"])
    return breaking_changes(document, new)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda paths, _: paths.pop("/api/v1/attempts"), "POST /api/v1/attempts is gone"),
        (lambda paths, _: paths["/api/v1/escalations"]["post"]["responses"].pop("200"), "200 is gone"),
        (lambda paths, _: paths["/api/v1/inbox"]["get"]["parameters"].clear(), "query:wait is gone"),
        (lambda _, types: types["DecidedBy"]["properties"].pop("name"), "decided_by.name is gone"),
        (lambda _, types: types["Verdict"]["properties"]["attempt"].update(type="string"), "may now be string"),
        (lambda _, types: types["Verdict"]["required"].remove("reason"), "reason may now be absent"),
        (lambda _, types: types["Standing"]["properties"]["state"]["enum"].append("paused"), "state has new values"),
        (lambda _, types: types["Report"]["required"].append("summary"), "summary is now required"),
        (lambda _, types: types["Report"]["properties"]["brief"]["anyOf"].pop(), "brief no longer takes string"),
        (lambda _, types: types["Report"]["properties"]["severity"]["enum"].pop(), "fewer values (enum)"),
        (lambda _, types: types["NewBatch"]["properties"]["escalation_ids"].update(maxItems=9), "(maxItems)"),
    ],
)
def test_a_breaking_change_is_caught(document, change, complaint):
    assert changed(document, change)[0].endswith(complaint)


def test_additions_are_allowed(document):
    def add(paths, types):
        paths["/api/v1/new"] = paths["/api/v1/inbox"]
        paths["/api/v1/inbox"]["get"]["parameters"].append({"in": "query", "name": "new", "schema": {}})
        types["Verdict"]["properties"]["new"] = types["Report"]["properties"]["new"] = {"type": "string"}
        types["Verdict"]["required"].append("new")
        types["Report"]["properties"]["severity"]["enum"].append("new")

    assert changed(document, add) == []
