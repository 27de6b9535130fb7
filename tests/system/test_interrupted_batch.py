from tests.support.incidents import get_batch
from tests.support.servers import eventually

COUNT = 600
CREATE_ESCALATIONS = f"""
from django.db import transaction
from escalations.intake.actions.reports import file_escalation
from escalations.models import Agent
from escalations.intake.parsing.reports import parse_escalation_report

agent, report = Agent.objects.get(name="ledger-bot"), {{"brief": "Sync the ledger", "error": "401 Unauthorized"}}
with transaction.atomic():
    print(*(file_escalation(agent, parse_escalation_report(report)).escalation.public_id for _ in range({COUNT})))
"""
PRINT_COUNTS = """
from escalations.models import Decision, Event
from escalations.models.batches import BatchMember

decided = BatchMember.objects.filter(state="decided")
print(Decision.objects.count(), Event.objects.filter(type="escalation.decided").count(), decided.count())
"""


def test_a_batch_that_is_killed_midway_carries_on_after_a_restart(installations, seeded):
    server = installations.make(seeded)
    ids = server.python(CREATE_ESCALATIONS).split()
    server.start()
    batch = server.operator.post("/batches", {"escalation_ids": ids, "decision": {"action": "resubmit"}}).json()
    eventually(lambda: server.operator.listed(state="decided", limit=1))
    server.stop()

    [decided] = set(map(int, server.python(PRINT_COUNTS).split()))
    assert 0 < decided < COUNT

    server.start()
    eventually(lambda: get_batch(server.operator, batch)["state"] == "done", 120)
    assert get_batch(server.operator, batch)["decided"] == ids
    assert server.python(PRINT_COUNTS).split() == [str(COUNT)] * 3
