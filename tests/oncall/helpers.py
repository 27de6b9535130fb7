"""A clock that runs the paging duty, and helpers to set up policies, schedules and storms."""

from datetime import timedelta
from threading import Thread
from unittest.mock import patch

from escalations import clock
from escalations.models import Escalation, Severity, Task
from escalations.models.oncall import Channel, Paging, Policy, Schedule, StalePaging
from escalations.oncall.duties import run_paging
from escalations.oncall.queries.messages import sendable
from tests.support.callers import case_path


class _BlockingThread(Thread):
    """A sender thread that the caller waits for, so that messages go out in the same order on every run."""

    def start(self):
        super().start()
        self.join()


class PagingClock:
    def __init__(self, traveller):
        self._traveller = traveller

    @patch("escalations.oncall.duties.Thread", _BlockingThread)
    def passes(self, **span):
        """Advance the time, then run the worker until nothing is due. A rate limit adds a second per message."""
        self._traveller.shift(timedelta(**span))
        run_paging()
        for _ in range(100):
            waiting = sendable().filter(channel__busy_until__lte=clock.now() + timedelta(seconds=1))
            if not waiting.exists() and not StalePaging.objects.exists():
                return
            self._traveller.shift(timedelta(seconds=1))
            run_paging()
        raise AssertionError("The worker never finished.")

    def passes_with_no_worker(self, **span):
        self._traveller.shift(timedelta(**span))


def claim(member, escalation):
    assert member.pages.post(f"{case_path(escalation)}claim/").status_code < 400


def flood(agent, count, *, alike, **report):
    """Send one real report and copy its rows: thousands of requests would take a minute."""
    first = Escalation.objects.get(public_id=agent.escalate(**report)["id"])
    names = [f"{first.public_id}-{number}" for number in range(count - 1)]
    tasks = Task.objects.bulk_create(Task(queue=first.queue, agent=first.agent, name=name) for name in names)
    shared = {name: getattr(first, name) for name in ("queue", "agent", "kind", "brief", "summary", "severity")}
    copies = Escalation.objects.bulk_create(
        Escalation(task=task, allowed_actions=[], fingerprint=first.fingerprint if alike else str(task.pk), **shared)
        for task in tasks
    )
    StalePaging.objects.bulk_create(
        StalePaging(queue=first.queue, key=Paging.get_key(copy), severity=copy.severity) for copy in copies
    )


def formset_data(*forms):
    fields = {f"form-{index}-{name}": value for index, form in enumerate(forms) for name, value in form.items()}
    return {"form-TOTAL_FORMS": len(forms), "form-INITIAL_FORMS": 0, **fields}


def step(*targets, wait=10):
    """Form data for a policy step that notifies these members, schedules and channels."""
    return {
        "people": [target.record.pk for target in targets if hasattr(target, "record")],
        "schedules": [target.pk for target in targets if isinstance(target, Schedule)],
        "channels": [target.pk for target in targets if isinstance(target, Channel)],
        "wait_minutes": wait,
    }


def add_policy(admin, *steps, severity=Severity.NORMAL, repeats=0):
    form = {"severity": int(severity), "repeats": repeats, **formset_data(*steps)}
    response = admin.pages.post("/settings/default/policies/new/", form)
    assert response.status_code == 302, response.text
    return Policy.objects.get(severity=severity)


def add_schedule(admin, *members, **changes):
    form = {"name": "Nights", "days": 7, "time_zone": "America/Chicago", "first_day": "2027-01-10", "handover": "09:00"}
    form |= changes | formset_data(*({"person": member.record.pk} for member in members))
    response = admin.pages.post("/settings/default/schedules/new/", form)
    assert response.status_code == 302, response.text
    return Schedule.objects.get(name=form["name"])
