"""What a simulated agent is to do, and how it will go. The history and the live agents play the same jobs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Job:
    agent: str
    task_id: str
    brief: Json
    tries: Sequence[Json] = ()
    """Reports of failure, sent in turn until one escalates. If none does, the job succeeds."""
    ask: Json | None = None
    """A question or an approval, which skips triage."""
    fields: Json = field(default_factory=dict)
    """Sent with every report: severity, labels, a deadline."""
    done: str = "Done"
    fixed_by: Callable[[Json], bool] = lambda brief: True
    """Whether a resubmit with this brief works."""
    decisions: Sequence[Json] = ({"action": "resubmit"},)
    """What operators of the past chose from."""
    comment: str = ""
    advice: Json | None = None
    """What an advisor would suggest. The demo calls no model."""

    def report(self, brief: Json, said: Json) -> Json:
        return {"task_id": self.task_id, "brief": brief, **self.fields, **said}

    def success(self, brief: Json) -> Json:
        return self.report(brief, {"result": {"status": "done", "completed": [self.done]}, "cost_usd": 0.04})

    def goes_on_after(self, action: str) -> bool:
        """A resolve ends a failed task, but is only an answer to one that asked."""
        return action == "resubmit" or (action == "resolve" and self.ask is not None)
