"""What triage takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

FailureType = Literal["success", "partial", "blocked", "bad_output"]
ErrorClass = Literal["transient", "validation", "permanent", "ambiguous"]
VerdictAction = Literal[
    "complete",
    "continue",
    "stop",
    "retry",
    "retry_with_modification",
    "salvage_and_retry",
    "skip_operation",
    "escalate",
]


@dataclass(frozen=True, slots=True)
class AttemptInput:
    """One try at a task, its fields already checked, and its error and operation already redacted."""

    brief: Mapping[str, Any]
    result: Mapping[str, Any] | None = None
    error: Mapping[str, Any] | None = None
    operation: Mapping[str, Any] | None = None
    evidence: Mapping[str, bool] = field(default_factory=dict)
    confidence: float | None = None
    cost_usd: float | None = None
    retry_budget: int = 3
    retry_count: int = 0


@dataclass(frozen=True, slots=True)
class Limits:
    """A queue's settings for triage."""

    min_confidence: float = 0.5
    loop_length: int = 3
    attempt_cap: int = 8
    spend_cap_usd: float | None = None


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """What an error says."""

    error_class: ErrorClass
    fingerprint: str
    headline: str
    """The root cause, on one line of at most 300 characters."""
    cause: str = ""
    """The kind of fault, such as `credit_spent`; empty when the text doesn't say."""
    advice: str = ""
    """What probably helps, as a sentence for a person."""
    matched: str = ""
    """The code, words or status that decided the class."""
    wait_seconds: float | None = None
    shutting_down: bool = False


@dataclass(frozen=True, slots=True)
class Assessment:
    """What one report says by itself, before its history is weighed."""

    failure_type: FailureType | None
    diagnosis: Diagnosis | None
    failed: bool
    operation_name: str
    signature: str
    """A digest that repeats when the agent goes in circles; empty when there is none."""
    headline: str
    """What happened, on one line of at most 300 characters, with secrets masked."""


@dataclass(frozen=True, slots=True)
class EarlierFailure:
    operation_name: str
    signature: str
    headline: str = ""


@dataclass(frozen=True, slots=True)
class Round:
    """The task's round before the attempt being judged."""

    failures: tuple[EarlierFailure, ...] = ()
    """Its failed attempts, oldest first."""
    cost_usd: float = 0.0
    has_open_failure: bool = False


@dataclass(frozen=True, slots=True)
class Verdict:
    action: VerdictAction
    line: int
    """The line of the verdict table that fitted."""
    reason: str
    """Why, as a sentence."""
    escalation_reason: str = ""
    retry_delay_seconds: int = 0
    modification_suggestion: str | None = None
    amended_brief: dict[str, Any] | None = None
    salvaged_result: Any = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Summary:
    line: str
    """For the list: at most 200 characters."""
    detail: str
    """For the case: a few sentences, one to a line."""
    facts: dict[str, str]
    """For pages: the line's `title` and `subtitle`, and `goal`, `task`, `stopped_by`, `tried`, `salvaged` and `advice`.

    An empty one is left out.
    """
