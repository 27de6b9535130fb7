from escalations import clock as real_clock
from escalations.models import Escalation
from escalations.models.oncall import Paging, StalePaging
from tests.oncall.helpers import flood


def test_an_incident_pages_at_once_and_then_sends_a_digest_each_minute(clock, agent, hook):
    first = agent.escalate()
    clock.passes()
    assert hook.take()["data"]["escalations"][0]["id"] == first["id"]
    arrivals = []
    for second in range(10, 190, 10):
        agent.escalate()
        clock.passes(seconds=10)
        arrivals += [(second, message["data"]["escalations"][0]["open_count"]) for message in hook.take_all()]
    assert arrivals == [(70, 8), (140, 15)]


def test_5000_identical_failures_in_a_minute_make_two_messages_and_a_critical_one_still_pages(
    clock, agent, hook, pager
):
    for _ in range(5):
        flood(agent, 1000, alike=True)
        clock.passes(seconds=10)
    assert hook.take()["type"] == "message.page"
    critical = agent.escalate(error="The disk is full", severity="critical")
    clock.passes()
    assert hook.take()["data"]["escalations"][0]["id"] == critical["id"]
    clock.passes(minutes=1)
    assert "5,000 open" in hook.take()["data"]["subject"]
    assert pager.take_actions() == ["trigger", "trigger"]


def test_a_storm_of_unrelated_failures_becomes_a_digest_that_a_critical_one_overtakes(
    clock, agent, hook, add_channel, slack
):
    add_channel("slack", slack.url)
    flood(agent, 600, alike=False)
    critical = agent.escalate(error="The disk is full", severity="critical")
    clock.passes()
    for channel in (hook, slack):
        first, *others = channel.take_all()
        assert critical["id"] in str(first)
        assert len(others) == 5
    clock.passes(minutes=1)
    digest = hook.take()["data"]
    assert len(digest["escalations"]) + digest["omitted"] == 595
    assert "595 more" in slack.take()["text"]


def test_a_critical_member_of_a_known_incident_pages_at_once(clock, agent, hook):
    agent.escalate()
    clock.passes()
    hook.take()
    agent.escalate(severity="critical")
    clock.passes()
    assert hook.take()["data"]["severity"] == "critical"


def test_critical_escalations_that_arrive_together_share_a_digest_and_none_waits(clock, agent, hook):
    flood(agent, 30, alike=False, severity="critical")
    clock.passes()
    *pages, digest = hook.take_all()
    assert len(pages) == 5
    assert "Critical: 25 more" in digest["data"]["subject"]
    agent.escalate(error="The disk is full", severity="critical", summary="No room is left")
    clock.passes()
    assert hook.take()["data"]["subject"] == "[default] Critical: No room is left"


def test_a_critical_digest_neither_carries_nor_delays_the_ordinary_one(clock, agent, hook):
    flood(agent, 20, alike=False)
    clock.passes()
    hook.take_all()
    clock.passes(seconds=50)
    flood(agent, 8, alike=False, severity="critical", error="The disk is full")
    clock.passes()
    assert "Critical: 3 more" in hook.take_all()[-1]["data"]["subject"]
    clock.passes(seconds=10)
    assert "[default] 15 more" in hook.take()["data"]["subject"]


def test_critical_digests_do_not_pile_up_behind_a_paused_channel(clock, agent, hook):
    hook.failing = (429, "slow down", {"Retry-After": "30"})
    for error in ("The disk is full", "No such table", "The certificate has expired"):
        flood(agent, 7, alike=False, severity="critical", error=error)
        clock.passes()
    hook.failing = None
    clock.passes(seconds=30)
    clock.passes()
    digests = [message["data"] for message in hook.take_all() if message["type"] == "message.digest"]
    assert [len(digest["escalations"]) for digest in digests] == [2, 14]


def test_a_digest_is_not_sent_for_what_was_decided_meanwhile(clock, agent, operator, hook):
    questions = [agent.escalate(kind="question", question=f"May I do step {number}?") for number in range(7)]
    clock.passes()
    assert len(hook.take_all()) == 5
    for question in questions:
        operator.decide(question, "resolve", message="Yes")
    clock.passes(minutes=2)
    assert hook.take_all() == []


def test_closing_thousands_of_escalations_resolves_only_the_open_alerts(clock, queue, agent, pager):
    flood(agent, 2000, alike=True)
    flood(agent, 300, alike=False, error="The disk is full")
    clock.passes()
    clock.passes(minutes=1)
    assert pager.take_actions() == ["trigger"] * 6
    Escalation.objects.update(state="withdrawn", closed_at=real_clock.now())
    StalePaging.objects.bulk_create(
        StalePaging(queue=queue, key=Paging.get_key(escalation), severity=2) for escalation in Escalation.objects.all()
    )
    clock.passes()
    assert pager.take_actions() == ["resolve"] * 6
    assert pager.alerts == {}
