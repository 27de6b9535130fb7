"""The facts that the verdict table asks about."""

from dataclasses import dataclass

from escalations.triage.assessment import is_shutdown, phase_of
from escalations.triage.types import Assessment, AttemptInput, ErrorClass, FailureType, Limits, Round


@dataclass(frozen=True, slots=True)
class Situation:
    """A report beside its round and its queue's limits."""

    attempt: AttemptInput
    assessment: Assessment
    round: Round
    limits: Limits

    @property
    def failure_type(self) -> FailureType | None:
        return self.assessment.failure_type

    @property
    def error_class(self) -> ErrorClass | None:
        return self.assessment.diagnosis.error_class if self.assessment.diagnosis else None

    @property
    def phase(self) -> str:
        return phase_of(self.attempt)

    @property
    def shutdown(self) -> bool:
        return is_shutdown(self.attempt, self.assessment.diagnosis)

    @property
    def unsure(self) -> bool:
        return self.attempt.confidence is not None and self.attempt.confidence < self.limits.min_confidence

    @property
    def cost_usd(self) -> float:
        """The round's cost with this attempt, rounded so that 0.1 + 0.2 isn't over a limit of 0.3."""
        return round(self.round.cost_usd + (self.attempt.cost_usd or 0), 9)

    @property
    def overspent(self) -> bool:
        return self.limits.spend_cap_usd is not None and self.cost_usd > self.limits.spend_cap_usd

    @property
    def capped(self) -> bool:
        return len(self.round.failures) + self.assessment.failed >= self.limits.attempt_cap

    @property
    def looping(self) -> bool:
        signature, repeats = self.assessment.signature, self.limits.loop_length - 1
        latest = self.round.failures[::-1][:repeats]
        return bool(signature) and [failure.signature for failure in latest] == [signature] * repeats

    @property
    def retries_used(self) -> int:
        """Counted here, because an agent that restarts may say `retry_count: 0` for ever."""
        if name := self.assessment.operation_name:
            return sum(failure.operation_name == name for failure in self.round.failures)
        return max(len(self.round.failures), self.attempt.retry_count)

    @property
    def budget_spent(self) -> bool:
        return self.retries_used >= self.attempt.retry_budget

    @property
    def has_alternative(self) -> bool:
        return bool((self.attempt.operation or {}).get("has_alternative"))

    @property
    def unsafe_write(self) -> bool:
        """A write that was refused as invalid did nothing. After any other failure it may have taken effect."""
        operation = self.attempt.operation or {}
        writes = operation.get("effect") in ("write", "destructive")
        return writes and not operation.get("idempotent") and self.error_class != "validation"

    @property
    def stated_wait(self) -> float:
        return (self.assessment.diagnosis and self.assessment.diagnosis.wait_seconds) or 0

    @property
    def may_pass(self) -> bool:
        """Whether the error is of a kind that goes away by itself."""
        return self.error_class == "transient" or (self.error_class == "ambiguous" and self.phase == "api")

    @property
    def unexplained(self) -> bool:
        """Whether all there is to go on is an ambiguous error."""
        return self.error_class == "ambiguous" and self.attempt.result is None
