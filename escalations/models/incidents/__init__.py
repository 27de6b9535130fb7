"""Batches and rules. An incident has no table: it is the open escalations that share a fingerprint."""

from escalations.models.incidents.batches import Batch, BatchMember, BatchQuerySet, Skip
from escalations.models.incidents.rules import Rule, RuleHit, RuleQuerySet, TriedDecision

__all__ = ["Batch", "BatchMember", "BatchQuerySet", "Rule", "RuleHit", "RuleQuerySet", "Skip", "TriedDecision"]
