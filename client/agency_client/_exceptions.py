"""What the client raises."""

from typing import Any

from ._types import Decision


class AgencyError(Exception):
    """The base of the client's exceptions."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Task queues pickle exceptions, and the default would call __init__ with the message alone.
        return type(self).__new__, (type(self), *self.args), {**vars(self), "args": self.args}


class Refused(AgencyError):
    """The server won't take the request, and repeating it won't help. `problem` is the server's answer."""

    def __init__(self, message: str, status_code: int, problem: dict[str, Any]) -> None:
        super().__init__(message)
        self.status_code = status_code
        self.problem = problem


class Unreachable(AgencyError):
    """The server gave no usable answer within `retry_seconds`."""


class WaitTimeout(AgencyError, TimeoutError):
    """The time ran out before a decision came. The escalation can be waited for again."""


class Withdrawn(AgencyError):
    """The escalation was withdrawn, so no decision will come."""


class Aborted(AgencyError):
    """The decision was to stop the task."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(f"The task was aborted: {decision.message or 'no reason was given'}")
        self.decision = decision


class Stopped(AgencyError):
    """The process is shutting down. Save `brief`, and run it again later."""

    def __init__(self, reason: str, brief: Any) -> None:
        super().__init__(reason)
        self.brief = brief


class UnknownWorker(AgencyError):
    """The task was handed to an agent that `run` has no worker for."""

    def __init__(self, message: str, decision: Decision) -> None:
        super().__init__(message)
        self.decision = decision
