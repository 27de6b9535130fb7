"""One of everything in the queue `default`, created through the API and the actions."""

from datetime import time, timedelta
from types import SimpleNamespace

from escalations import clock
from escalations.accounts.actions import invitations
from escalations.advisor.actions import configure_advisor
from escalations.approvals.actions.tools import set_tool_approvers
from escalations.attachments.actions import set_trace_template
from escalations.audit.actions import seal_events
from escalations.cases.actions import comments
from escalations.models import Actor, Agent, Escalation, Membership, Queue, Task, Token, User
from escalations.models.oncall import Notification, Policy, Schedule
from escalations.models.outages import Outage
from escalations.models.slack import SlackApp, SlackLink, SlackLinkOffer, SlackMessage
from escalations.models.sso import Identity, MappedRole, PasswordsOff
from escalations.oncall.actions import channels, paging, policies, schedules
from escalations.retention.actions import erase_task, set_retention
from escalations.rules.actions import RuleOptions, create_rule
from escalations.search.actions import index_all
from escalations.sso.actions.roles import map_group
from tests.support.attachments import PNG, TRACE_ID, as_base64
from tests.support.callers import Caller
from tests.support.calls import FAILURE, PASSWORD

# Appears in every text that is private to the queue.
MARK = "quokka"
BRIEF = {"task": f"Sync the {MARK} ledger: 台帳", "z": 2**63 - 1, "a": ["007", None, "\x00"]}
SCREENSHOT = f"data:image/png;base64,{as_base64(PNG + MARK.encode())['base64']}"
LONG_TRANSCRIPT = [{"role": "user", "content": f"Check line {number} of the ledger."} for number in range(600)]
ISSUER = "https://login.example"
EMAIL = f"{MARK}@example.com"


def make_everything(advisor_url):
    """Nothing is sent: the advisor is off, and the only channel is email without a mail server."""
    queue = Queue.objects.get(name="default")
    made = SimpleNamespace(queue=queue)
    _add_callers(made)
    _add_settings(made, advisor_url)
    _add_slack(made)
    _add_single_sign_on(made)
    _add_outage(made)
    _add_cases(made)
    paging.plan(queue.pk)
    _add_slack_message(made)
    index_all()
    seal_events()
    return made


def _add_callers(made):
    other = Queue.objects.create(name="other")
    people = [(role, role, made.queue) for role in ("admin", "operator", "auditor")]
    for name, role, queue in [*people, ("colleague", "operator", made.queue), ("outsider", "admin", other)]:
        user = User.objects.create_user(name, password=PASSWORD)
        Membership.objects.create(user=user, queue=queue, role=role)
        setattr(made, name, Caller(user))
    made.agent = Caller(Agent.objects.create(name=f"{MARK}-bot", queue=made.queue))
    made.other_agent = Caller(Agent.objects.create(name="billing-bot", queue=made.queue))
    made.outside_agent = Caller(Agent.objects.create(name="outside-bot", queue=other))


def _add_settings(made, advisor_url):
    queue = made.queue
    person = made.operator.record
    actor = Actor.command()
    now = clock.now()
    made.invitation_path = invitations.invite(queue, "auditor", MARK, made.admin.record)
    made.channel = channels.add_channel(queue, "email", EMAIL, actor)
    made.schedule = Schedule(queue=queue, name=MARK, time_zone="UTC", days=7, first_day=now.date(), handover=time(9))
    schedules.save_schedule(made.schedule, [person], actor)
    schedules.add_override(made.schedule, person, now, now + timedelta(days=1), actor)
    made.policy = Policy(queue=queue, severity=1)
    policies.save_policy(made.policy, [policies.StepPlan([person], [made.schedule], [made.channel], 5)], actor)
    made.advisor = configure_advisor(queue, actor, enabled=False, base_url=advisor_url, model="m", key=MARK)
    set_tool_approvers(queue, f"{MARK}_*", [person], 1, actor)
    set_retention(queue, actor, 36_500)
    set_trace_template(queue, actor, f"https://traces.example/{MARK}/{{trace_id}}")


def _add_slack(made):
    team = {"team_id": "T0ACME0001", "team_name": MARK}
    secrets = {"bot_token": f"xoxb-{MARK}", "signing_secret": MARK}
    SlackApp.objects.create(queue=made.queue, app_id="A0AGENCY01", bot_name="agency", **team, **secrets)
    made.slack_link = SlackLink.objects.create(user=made.admin.record, slack_user_id="U0ADMIN", **team)
    expiry = clock.now() + timedelta(hours=1)
    SlackLinkOffer.objects.create(digest=Token.hash_secret("offer"), slack_user_id="U0NEW", expires_at=expiry, **team)


def _add_slack_message(made):
    told = Notification.objects.filter(message__escalation__isnull=False).earliest("pk")
    rows = {"paging": told.paging, "escalation": told.message.escalation, "channel": told.channel}
    posted = {"app_id": "A0AGENCY01", "conversation": "C0ONCALL01", "ts": "1700000000.000001"}
    SlackMessage.objects.create(queue=made.queue, message=told.message, due_at=None, **rows, **posted)


def _add_single_sign_on(made):
    map_group(made.queue, "groups", f"{MARK}-team", "auditor", Actor.command())
    for person in (made.admin, made.auditor, made.colleague):
        Identity.objects.create(user=person.record, issuer=ISSUER, subject=f"id-{person.record}", label="staff")
    MappedRole.objects.create(membership=made.auditor.record.memberships.get())
    PasswordsOff.objects.create(issuer="https://former-login.example")


def _add_outage(made):
    Queue.objects.filter(pk=made.queue.pk).update(outage_threshold=2)
    down = {"error": "503 Service Unavailable", "operation": {"dependency": f"{MARK}.example"}}
    for task in ("held-1", "held-2"):
        made.agent.attempt(task, {"task": f"Price the {MARK} order", "retry_budget": 0}, **down)
    made.outage = Outage.objects.get()


def _add_cases(made):
    agent = made.agent
    operator = made.operator
    timeout = {"brief": f"Fetch the {MARK} prices", "error": "TimeoutError: the price list didn't load"}

    made.decided = agent.escalate(task_id="decided", **timeout)
    operator.decide(made.decided, patch={"context": "Use the mirror"}, message=MARK)
    agent.poll(made.decided)
    agent.attempt("decided", timeout["brief"], result={"status": "done"})
    made.rule = create_rule(_load(made.decided), operator.record, RuleOptions())
    agent.escalate(task_id="by-rule", **timeout)

    operator.decide(agent.escalate(task_id="erased"), "abort", message="Stop")
    erase_task(Task.objects.get(name="erased"), Actor.command())

    ids = [agent.escalate(task_id=f"batched-{number}", brief=BRIEF)["id"] for number in range(3)]
    batch = {"escalation_ids": ids, "decision": {"action": "resubmit"}, "canary": 1}
    made.batch = operator.post("/batches", batch).json()

    refund = {"task": f"Refund the {MARK} order", "call": {"name": "refund", "args": {"amount": 40}}}
    asked = {"kind": "approval", "brief": refund, "approvers": ["operator", "colleague"], "approvals_required": 2}
    made.voted = agent.post("/escalations", asked | {"task_id": "voted"}).json()
    operator.post(f"/escalations/{made.voted['id']}/decision", {"action": "resubmit", "note": MARK})
    operator.post(f"/escalations/{made.voted['id']}/snooze", {"minutes": 60})

    made.unmet = agent.post(
        "/escalations", {"kind": "approval", "brief": refund, "task_id": "unmet", "approvers": []}
    ).json()

    report = {"task_id": "open", "brief": BRIEF | {"run_id": "nightly"}, "labels": {"team": MARK}, "cost_usd": 0.1}
    report["transcript"] = [{"role": "user", "content": MARK}, {"role": "assistant", "content": "I can't."}]
    report["transcript"].append({"role": "user", "content": SCREENSHOT})
    report["attachments"] = [{"name": f"{MARK}.log", "text": f"FAILED test_{MARK}"}, SCREENSHOT]
    report |= {"links": [{"title": MARK, "url": f"https://ci.example/{MARK}"}], "trace_id": TRACE_ID}
    made.open = agent.post("/escalations", FAILURE | report, key="first").json()
    comments.add_comment(_load(made.open), f"Ask the {MARK} team", operator.record)


def _load(escalation):
    return Escalation.objects.get(public_id=escalation["id"])
