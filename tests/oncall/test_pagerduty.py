"""The lifecycle of a PagerDuty alert."""

from tests.oncall.helpers import claim

DOWN = (503, "unavailable", {})


def test_an_alert_is_triggered_acknowledged_and_resolved_in_order(clock, agent, operator, pager):
    escalation = agent.escalate()
    clock.passes()
    claim(operator, escalation)
    clock.passes()
    assert list(pager.alerts.values()) == ["acknowledged"]
    operator.decide(escalation)
    clock.passes()
    assert pager.take_actions() == ["trigger", "acknowledge", "resolve"]
    assert pager.alerts == {}


def test_an_expired_claim_opens_a_new_alert_because_an_acknowledged_one_stays_silent(clock, agent, operator, pager):
    escalation = agent.escalate()
    clock.passes()
    claim(operator, escalation)
    clock.passes()
    clock.passes(minutes=30)
    assert pager.take_actions() == ["trigger", "acknowledge", "resolve", "trigger"]
    assert (pager.opened, list(pager.alerts.values())) == (2, ["triggered"])


def test_a_triggers_retry_that_is_due_after_its_resolve_opens_nothing(clock, agent, operator, pager):
    pager.failing = DOWN
    escalation = agent.escalate()
    clock.passes()
    pager.failing = None
    operator.decide(escalation)
    clock.passes(seconds=1)
    assert pager.take_actions() == ["resolve"]  # The trigger may have arrived after all.
    clock.passes(hours=1)
    assert pager.opened == 0


def test_a_resolve_waits_behind_an_acknowledgement_that_failed(clock, agent, operator, pager):
    escalation = agent.escalate()
    clock.passes()
    pager.failing = DOWN
    claim(operator, escalation)
    clock.passes()
    pager.failing = None
    operator.decide(escalation)
    clock.passes(seconds=1)
    assert pager.take_actions() == ["trigger"]
    clock.passes(seconds=5)
    assert pager.take_actions() == ["acknowledge", "resolve"]


def test_an_escalation_decided_before_any_worker_ran_sends_nothing(clock, agent, operator, pager):
    operator.decide(agent.escalate())
    clock.passes(minutes=5)
    assert pager.requests == []


def test_a_test_alert_resolves_itself(clock, admin, pager):
    admin.pages.post(f"{pager.channel.get_absolute_url()}test/")
    clock.passes()
    assert len(pager.alerts) == 1
    clock.passes(minutes=1)
    assert pager.take_actions() == ["trigger", "resolve"]
    assert pager.alerts == {}
