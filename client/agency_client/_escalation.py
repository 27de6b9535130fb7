"""An escalation, and what can be done with it."""

from typing import Any

from ._briefs import from_document
from ._core import Core, read_decision, read_time
from ._io import finish
from ._types import Decision, Json


class BaseEscalation:
    """The escalation as it stood when it was filed or fetched."""

    def __init__(self, core: Core, answer: Json, like: Any = None) -> None:
        self._core = core
        self._like = like
        self.id: str = answer["id"]
        self.url: str = answer["url"]
        self.state: str = answer["state"]
        self.task_id: str = answer["task_id"]
        self.agent: str = answer["agent"]
        self.queue: str = answer["queue"]
        self.kind: str = answer["kind"]
        self.reason: str = answer["reason"]
        self.severity: str = answer["severity"]
        self.summary: str = answer["summary"]
        self.labels: dict[str, str] = answer.get("labels") or {}
        self.question: str | None = answer.get("question")
        self.brief: Any = from_document(answer.get("brief"), like)
        self.allowed_actions: tuple[str, ...] = tuple(answer.get("allowed_actions") or ())
        self.editable: bool = answer.get("editable", True)
        self.result_schema: Json | None = answer.get("result_schema")
        self.attempts: list[Json] = answer.get("attempts") or []
        self.created_at = read_time(answer.get("created_at"))
        self.deadline_at = read_time(answer.get("deadline_at"))
        self.decision = read_decision(answer["decision"], like) if answer.get("decision") else None
        self.warnings: tuple[str, ...] = tuple(answer.get("warnings") or ())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}: {self.kind} of task {self.task_id}>"


class Escalation(BaseEscalation):
    def wait(self, timeout: float | None = None) -> Decision:
        """The decision, as soon as there is one, through any outage. Raises `WaitTimeout` or `Withdrawn`."""
        return finish(self._core.wait(self.id, self._like, timeout))

    def withdraw(self) -> None:
        """Take it out of the queue. Raises `Refused` (409) when it is decided."""
        finish(self._core.withdraw(self.id))

    def decide(self, decision: Decision) -> Decision:
        """Decide it, as its supervisor or an operator. Raises `Refused` (409) when it isn't open."""
        return finish(self._core.decide(self.id, decision))

    def pass_up(self) -> None:
        """Send it one level up, as its supervisor."""
        finish(self._core.pass_up(self.id))


class AsyncEscalation(BaseEscalation):
    """`Escalation`, with every method awaited."""

    async def wait(self, timeout: float | None = None) -> Decision:
        return await self._core.wait(self.id, self._like, timeout)

    async def withdraw(self) -> None:
        await self._core.withdraw(self.id)

    async def decide(self, decision: Decision) -> Decision:
        return await self._core.decide(self.id, decision)

    async def pass_up(self) -> None:
        await self._core.pass_up(self.id)
