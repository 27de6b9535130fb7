from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import QueryDict

from escalations.accounts.access import Member
from escalations.desk.forms.agents import AgentChoices, AgentField
from escalations.desk.queries.tasks import in_run
from escalations.lib.text import storable
from escalations.models import Agent, Escalation, Task, TaskState


class TaskFilterForm(forms.Form):
    q = forms.CharField(
        label="Search",
        required=False,
        widget=forms.SearchInput(attrs={"placeholder": "Task id, run id or words of the goal"}),
    )
    state = forms.ChoiceField(required=False, choices=[("", "Any"), *TaskState.choices])
    escalated = forms.ChoiceField(required=False, choices=[("", "Any"), ("never", "Never"), ("ever", "At least once")])
    queue = forms.ChoiceField(required=False)
    run = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)
    cursor = forms.IntegerField(required=False, min_value=0, max_value=2**63 - 1)

    def __init__(self, query: QueryDict, member: Member) -> None:
        super().__init__({name: storable(query.get(name, "")) for name in query})
        fields: dict[str, Any] = self.fields
        fields["agent"] = AgentField(AgentChoices(Agent.objects.filter(queue_id__in=member.queue_ids)), "Any")
        fields["queue"].choices = [("", "Any"), *((queue.name, queue.name) for queue in member.queues)]

    def filter(self, tasks: QuerySet[Task]) -> QuerySet[Task]:
        data = self.cleaned_data
        lookups = {"state": "state", "agent": "agent__name", "queue": "queue__name"}
        tasks = tasks.filter(**{lookup: data[name] for name, lookup in lookups.items() if data[name]})
        if data["run"]:
            tasks = in_run(tasks, data["run"])
        if q := data["q"]:
            tasks = tasks.filter(Q(name__icontains=q) | Q(goal__icontains=q) | Q(run_id=q))
        if data["escalated"]:
            has_escalated = Exists(Escalation.objects.filter(task=OuterRef("pk")))
            tasks = tasks.filter(~has_escalated if data["escalated"] == "never" else has_escalated)
        return tasks
