"""The escalation objects that the clients return."""

from typing import Any

from ._briefs import from_document
from ._core import Core, parse_decision, parse_time
from ._io import run_sync
from ._types import Decision, Json


class BaseEscalation:
    """An escalation's fields at the time it was created or fetched. They are not refreshed."""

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
        self.created_at = parse_time(answer.get("created_at"))
        self.deadline_at = parse_time(answer.get("deadline_at"))
        self.decision = parse_decision(answer["decision"], like) if answer.get("decision") else None
        self.warnings: tuple[str, ...] = tuple(answer.get("warnings") or ())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}: {self.kind} of task {self.task_id}>"


class Escalation(BaseEscalation):
    """A request for a decision on a failure, a question or an approval. `Agency`'s methods return these.

    The attributes are the API's fields at the time the escalation was created or fetched, and are not refreshed:
    `id`, `url`, `state`, `task_id`, `agent`, `queue`, `kind`, `reason`, `severity`, `summary`, `labels`, `question`,
    `brief`, `allowed_actions`, `editable`, `result_schema`, `attempts`, `created_at`, `deadline_at`, `decision` and
    `warnings`.
    """

    def wait(self, timeout: float | None = None) -> Decision:
        """Wait for the decision and return it, even if it is an abort. Keeps retrying while the server is unavailable.

        Raises:
            WaitTimeout: There was no decision within `timeout` seconds. You can wait again.
            Withdrawn: The escalation was withdrawn.
        """
        return run_sync(self._core.wait(self.id, self._like, timeout))

    def withdraw(self) -> None:
        """Withdraw the escalation. Raises `Refused` (409) if it is already decided."""
        run_sync(self._core.withdraw(self.id))

    def decide(self, decision: Decision) -> Decision:
        """Submit a decision as the escalation's supervisor or as an operator, and return it as recorded.

        Raises `Refused` (409) if the escalation isn't open.
        """
        return run_sync(self._core.decide(self.id, decision))

    def pass_up(self) -> None:
        """As the escalation's supervisor, pass it up one level without deciding it."""
        run_sync(self._core.pass_up(self.id))


class AsyncEscalation(BaseEscalation):
    """An escalation from `AsyncAgency`. It has the attributes of `Escalation`, and its methods as coroutines."""

    async def wait(self, timeout: float | None = None) -> Decision:
        """Wait for the decision and return it. See `Escalation.wait`."""
        return await self._core.wait(self.id, self._like, timeout)

    async def withdraw(self) -> None:
        """Withdraw the escalation. Raises `Refused` (409) if it is already decided."""
        await self._core.withdraw(self.id)

    async def decide(self, decision: Decision) -> Decision:
        """Submit a decision and return it as recorded. See `Escalation.decide`."""
        return await self._core.decide(self.id, decision)

    async def pass_up(self) -> None:
        """As the escalation's supervisor, pass it up one level without deciding it."""
        await self._core.pass_up(self.id)
