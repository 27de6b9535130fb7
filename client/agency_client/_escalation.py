"""The escalation objects that the clients return."""

import uuid
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ._attempt import CURRENT_ATTEMPT
from ._briefs import from_document, with_guidance
from ._core import Core, parse_decision, parse_time
from ._exceptions import Parked
from ._io import run_sync
from ._types import Decision, Json


class BaseEscalation:
    """An escalation's fields at the time it was created or fetched. They are not refreshed."""

    def __init__(self, core: Core, answer: Json, like: Any = None, *, guides: bool = False) -> None:
        self._core = core
        self._like = like
        self._guides = guides  # Whether a resubmit's brief gets its message, as in `run`.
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
        self.links: list[Json] = answer.get("links") or []
        self.attachments: list[Json] = answer.get("attachments") or []
        self.links_omitted: int = answer.get("links_omitted") or 0
        self.attachments_omitted: int = answer.get("attachments_omitted") or 0
        self.trace_id: str | None = answer.get("trace_id")
        self.trace_url: str | None = answer.get("trace_url")
        self.created_at = parse_time(answer.get("created_at"))
        self.deadline_at = parse_time(answer.get("deadline_at"))
        self.explanation: str | None = answer.get("explanation")
        self.error_class: str | None = answer.get("error_class")
        self.fingerprint: str | None = answer.get("fingerprint")
        self.attempt_count: int = answer.get("attempt_count") or len(self.attempts)
        self.earlier_attempts_url: str | None = answer.get("earlier_attempts_url")
        self.extra: Json = answer.get("extra") or {}
        self.follow_up: Json | None = answer.get("follow_up")
        self.approval: Json | None = answer.get("approval")
        self.last_waited_at = parse_time(answer.get("last_waited_at"))
        self.parked_at = parse_time(answer.get("parked_at"))
        self.fetched_at = parse_time(answer.get("fetched_at"))
        self.outcome: str | None = answer.get("outcome")
        self.decision = self._restored(parse_decision(answer["decision"], None)) if answer.get("decision") else None
        self.warnings: tuple[str, ...] = tuple(answer.get("warnings") or ())

    def _restored(self, decision: Decision) -> Decision:
        """Return the decision with its brief in the caller's types."""
        brief = decision.brief
        if brief is not None and self._guides:
            brief = with_guidance(brief, "message", decision.message)
        return replace(decision, brief=from_document(brief, self._like))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}: {self.kind} of task {self.task_id}>"


class Escalation(BaseEscalation):
    """A request for a decision on a failure, a question or an approval. `Agency`'s methods return these.

    The attributes are the API's fields at the time the escalation was created or fetched, and are not refreshed.
    They include `id`, `url`, `state`, `task_id`, `reason`, `summary`, `brief`, `attempts`, `links`, `attachments`,
    `fingerprint`, `decision` and `outcome`.
    """

    def wait(self, timeout: float | None = None) -> Decision:
        """Wait for the decision and return it, even if it is an abort. Keeps retrying while the server is unavailable.

        Raises:
            WaitTimeout: There was no decision within `timeout` seconds. You can wait again.
            Withdrawn: The escalation was withdrawn.
        """
        return self._restored(run_sync(wait_for_decision(self._core, self.id, None, timeout)))

    def take(self, timeout: float | None = None, holder: str | None = None) -> Decision:
        """Wait like `wait`, then take the decision, so that no other process carries it out.

        `holder` names this process, and is random by default. The same holder can take the decision again.

        Raises:
            Taken: Another holder has the decision.
        """
        return self._restored(run_sync(take_decision(self._core, self.id, None, timeout, holder)))

    def fetch_attachment(self, attachment: str | Mapping[str, Any]) -> bytes:
        """Fetch the content of an item of `attachments`, or of the latest attachment with this name."""
        return run_sync(self._core.get_attachment(self.id, attachment))

    def fetch_transcript(self) -> Any:
        """Fetch the latest transcript, with its secrets masked. Return None if there is none."""
        return run_sync(self._core.get_transcript(self.id))

    def withdraw(self) -> None:
        """Withdraw the escalation. Raises `Refused` (409) if it is already decided."""
        run_sync(self._core.withdraw(self.id))

    def decide(self, decision: Decision, *, proposal: str | None = None) -> Decision:
        """Submit a decision as the escalation's supervisor or as an operator, and return it as recorded.

        If an approval needs more people, this counts as a vote, and the result has `approvals_missing`. To vote on
        what a colleague has changed, read `approval["proposal"]` and pass its `id` as `proposal`.

        Raises `Refused` (409) if the escalation isn't open, or the proposal has changed.
        """
        return run_sync(self._core.decide(self.id, decision, proposal))

    def pass_up(self) -> None:
        """As the escalation's supervisor, pass it up one level without deciding it."""
        run_sync(self._core.pass_up(self.id))


class AsyncEscalation(BaseEscalation):
    """An escalation from `AsyncAgency`. It has the attributes of `Escalation`, and its methods as coroutines."""

    async def wait(self, timeout: float | None = None) -> Decision:
        """Wait for the decision and return it. See `Escalation.wait`."""
        return self._restored(await wait_for_decision(self._core, self.id, None, timeout))

    async def take(self, timeout: float | None = None, holder: str | None = None) -> Decision:
        """Wait for the decision and take it. See `Escalation.take`."""
        return self._restored(await take_decision(self._core, self.id, None, timeout, holder))

    async def fetch_attachment(self, attachment: str | Mapping[str, Any]) -> bytes:
        """Fetch an attachment's content. See `Escalation.fetch_attachment`."""
        return await self._core.get_attachment(self.id, attachment)

    async def fetch_transcript(self) -> Any:
        """Fetch the latest transcript. See `Escalation.fetch_transcript`."""
        return await self._core.get_transcript(self.id)

    async def withdraw(self) -> None:
        """Withdraw the escalation. Raises `Refused` (409) if it is already decided."""
        await self._core.withdraw(self.id)

    async def decide(self, decision: Decision, *, proposal: str | None = None) -> Decision:
        """Submit a decision and return it as recorded. See `Escalation.decide`."""
        return await self._core.decide(self.id, decision, proposal)

    async def pass_up(self) -> None:
        """As the escalation's supervisor, pass it up one level without deciding it."""
        await self._core.pass_up(self.id)


async def wait_for_decision(core: Core, escalation_id: str, like: Any, timeout: float | None = None) -> Decision:
    """Wait for the decision. Inside a run that doesn't wait, park the run instead of waiting without a timeout."""
    attempt = CURRENT_ATTEMPT.get()
    if timeout is None and attempt and attempt._run and not attempt._run.waits:
        await park_if_open(core, escalation_id, like, attempt.report)
    return await core.wait(escalation_id, like, timeout)


async def take_decision(
    core: Core, escalation_id: str, like: Any, timeout: float | None = None, holder: str | None = None
) -> Decision:
    await wait_for_decision(core, escalation_id, like, timeout)
    attempt = CURRENT_ATTEMPT.get()
    if holder is None and attempt and attempt._run:
        if timeout is None and not attempt._run.waits:  # Parking after this take would start the attempt over.
            for other_id in [each for each in attempt._asked if each != escalation_id]:
                await park_if_open(core, other_id, None, attempt.report)
        # The lease tells the job's other copies to wait for this one's outcome.
        return await attempt._run.leases.take(core, escalation_id, like)
    return await core.take(escalation_id, like, uuid.uuid4().hex if holder is None else holder)


async def park_if_open(core: Core, escalation_id: str, like: Any, fields: Mapping[str, Any]) -> None:
    if answer := await core.park(escalation_id, fields.get("callback_url")):
        escalation = (AsyncEscalation if core.http.io.is_async else Escalation)(core, answer, like)
        raise Parked(f"Task {escalation.task_id} waits for a decision: {escalation.url}", escalation=escalation)
