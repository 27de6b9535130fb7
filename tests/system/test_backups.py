"""Backing up, restoring, moving to PostgreSQL, and the secret key that goes with the data."""

import json
import stat

import pytest

from tests.oncall.mock_servers import MockWebhook
from tests.support.attachments import PNG, TRACE_ID, as_base64, download
from tests.support.postgres import Postgres
from tests.support.servers import eventually
from tests.support.traffic import Traffic

ODD_BRIEF = {"task": "Übersetze 台帳", "z": 2**63 - 1, "a": ["007", None, "\x00", "\ud83d", "\\N\t\n"]}
LOOPBACK = {"AGENCY_OUTBOUND_ALLOW": "127.0.0.1"}
FILES = [PNG, bytes(range(256)) * 20, b"FAILED caf\xe9 \x00 \\x41\n", b""]
BULKY = {
    "attachments": [as_base64(data, f"file-{index}") for index, data in enumerate(FILES)],
    "links": [{"title": "CI run", "url": "https://ci.example/1"}],
    "trace_id": TRACE_ID,
    "transcript": [{"role": "user", "content": f"Übersetze \x00 \ud83d {number}"} for number in range(1_000)],
}


def check_bulky_content(server, escalation):
    case = server.agent.read(escalation)
    assert [download(server.agent, each).content for each in case["attachments"]] == FILES
    assert (case["links"], case["trace_id"]) == (BULKY["links"], TRACE_ID)
    assert server.agent.get(f"/escalations/{case['id']}/transcript").json()["transcript"] == BULKY["transcript"]


@pytest.fixture(scope="module")
def backup(module_installations, seeded, tmp_path_factory):
    """A backup made under load. `before` holds what was acknowledged before it began."""
    server = module_installations.make(seeded, LOOPBACK).start()
    odd = server.agent.escalate(brief=ODD_BRIEF, labels={"team": "é"}, cost_usd=0.1, severity="low", **BULKY)
    with Traffic(server) as traffic:
        traffic.wait_for_decisions()
        before = Traffic()
        before.filed = dict(traffic.filed)
        before.decided = dict(traffic.decided)
        file = server.run("backup", tmp_path_factory.mktemp("backups")).stdout.strip()
    assert set(traffic.statuses) <= {201, 409}
    server.stop()
    return server, file, before, odd


def test_a_backup_made_under_load_restores_the_data_and_the_key(backup, installations):
    original, file, before, odd = backup
    restored = installations.make()
    assert "The log is intact" in restored.run("restore", file).stdout
    restored.tokens = original.tokens
    restored.start()
    assert json.dumps(restored.agent.read(odd)["brief"]) == json.dumps(ODD_BRIEF)
    check_bulky_content(restored, odd)
    restored.operator.decide(restored.agent.escalate())
    before.check(restored)


def test_only_its_owner_can_read_a_backup(backup, tmp_path):
    assert stat.S_IMODE((tmp_path / backup[1]).stat().st_mode) == 0o600


def test_backup_and_restore_never_overwrite_existing_data(backup):
    original, file, *_ = backup
    assert "in use already" in original.run("restore", file, check=False).stderr
    assert "isn't an earlier backup" in original.run("backup", original.folder / "secret-key", check=False).stderr


def test_restore_rejects_a_damaged_backup_or_a_different_secret_key(backup, installations, tmp_path):
    damaged = tmp_path / "damaged.zip"
    content = bytearray((tmp_path / backup[1]).read_bytes())
    content[len(content) // 3 : len(content) // 3 + 400] = bytes(400)
    damaged.write_bytes(content)
    fresh = installations.make(env={"AGENCY_SECRET_KEY": "another"})
    assert "is damaged" in fresh.run("restore", damaged, check=False).stderr
    assert "isn't the backup's key" in fresh.run("restore", backup[1], check=False).stderr


def test_another_secret_key_is_refused_until_it_is_adopted(installations, seeded):
    server = installations.make(seeded, {"AGENCY_SECRET_KEY": "another"})
    refused = server.run("serve", "--port", "0", check=False)
    assert refused.returncode == 1
    assert "isn't the one that this database is used with" in refused.stderr
    server.run("secret-key", "adopt")
    server.start().agent.escalate()


def test_after_a_move_to_postgresql_the_chain_verifies_and_search_and_channels_work(installations, seeded):
    server = installations.make_on_sqlite(seeded)
    server.env |= LOOPBACK
    with Postgres() as postgres, MockWebhook() as webhook:
        webhook.secret = server.run("channel", "add", "webhook", webhook.url).stdout.strip()
        server.start()
        odd = server.agent.escalate(brief=ODD_BRIEF, summary="The zebra ledger is stuck", labels={"team": "é"}, **BULKY)
        eventually(lambda: webhook.inbox)
        webhook.take()
        assert server.operator.listed(q="zebra")
        detail = server.agent.read(odd)
        assert "Stop it first" in server.run("move", postgres.url, check=False).stderr
        server.stop()

        moved = server.run("move", postgres.url).stdout
        head = moved.partition("Head: ")[2].split()[0]
        assert not head.startswith("0:")
        for file in server.folder.glob("agency.sqlite3*"):
            file.unlink()
        server.env["DATABASE_URL"] = postgres.url
        server.start()
        assert json.dumps(server.agent.read(odd)) == json.dumps(detail)
        check_bulky_content(server, odd)
        assert [item["id"] for item in server.operator.listed(q="zebra")] == [odd["id"]]
        asked = server.agent.escalate(kind="question", question="May I go on?", severity="critical", **BULKY)
        check_bulky_content(server, asked)
        eventually(lambda: webhook.inbox, 60)
        assert webhook.take()["data"]["escalations"][0]["id"] == asked["id"]
        server.run("audit", "verify", "--head", head)
        server.stop()
