"""The attempt in progress, as seen from inside `work`."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._attachments import read_items
from ._links import normalise_links
from ._types import Json, ReportFields

if TYPE_CHECKING:
    from ._run import Run


@dataclass
class Attempt:
    """The attempt that `run` is making. Get it with `current_attempt()`.

    Attributes:
        task_id: The task's id.
        brief: The whole brief as JSON, including keys that your own brief type has no field for.
        message: The message from whoever resubmitted the task.
        suggestion: What triage suggests changing in this attempt.
        salvaged: What earlier, partial attempts completed.
        payload: The payload of the latest handoff.
        report: Fields for this attempt's report, which `work` may set: `operation`, `cost_usd`, `transcript` and so on.
        resume_state: The `resume_state` of the job's latest report that had one, even from another process.
    """

    task_id: str
    brief: Json
    message: str | None = None
    suggestion: str | None = None
    salvaged: Any = None
    payload: Any = None
    report: ReportFields = field(default_factory=lambda: ReportFields())
    resume_state: Any = None
    _run: "Run[Any] | None" = field(default=None, init=False, repr=False, compare=False)
    _has_checked_in: bool = field(default=False, init=False, repr=False)
    _asked: list[str] = field(default_factory=list, init=False, repr=False)  # Its questions and approvals, by id.
    _has_team: bool = field(default=False, init=False, repr=False)
    # Set when a check-in interrupts `work`.
    _check_in_verdict: Json | None = field(default=None, init=False, repr=False)
    _ended_trace_id: str | None = field(default=None, init=False, repr=False)
    _has_failed_span: bool = field(default=False, init=False, repr=False)

    def attach(self, attachment: Any, content: Any = None) -> None:
        """Add to this attempt's `attachments`: `attach(Path("test.log"))`, or `attach("page.png", screenshot)`.

        A file is read now, so it may be changed or deleted afterwards. One that can't be read is noted in the report.
        """
        added = read_items(attachment if content is None else (str(attachment), content))
        self.report["attachments"] = [*_as_list(self.report.get("attachments")), *added]

    def link(self, url: Any, title: str | None = None) -> None:
        """Add to this attempt's `links`."""
        added = [url if title is None else {"title": title, "url": url}]
        self.report["links"] = [*_as_list(normalise_links(self.report.get("links"))), *normalise_links(added)]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


CURRENT_ATTEMPT: ContextVar[Attempt | None] = ContextVar("agency_attempt", default=None)


def current_attempt() -> Attempt:
    """Return the attempt that `run` is making in this thread or asyncio task.

    Raises `RuntimeError` outside the `work` that `run` calls.
    """
    if (attempt := CURRENT_ATTEMPT.get()) is None:
        raise RuntimeError(
            "No attempt is running here: this works only inside the `work` that `run` calls. "
            "In a loop of your own, check in with `handle(brief, confidence=…)`."
        )
    return attempt
