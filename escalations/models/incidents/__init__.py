"""Deciding once: batches and rules. An incident needs no table, being the open escalations of one fingerprint."""

from escalations.models.incidents.batches import Batch, BatchMember, Skip
from escalations.models.incidents.rules import Rule, RuleHit, TriedDecision

__all__ = ["Batch", "BatchMember", "Rule", "RuleHit", "Skip", "TriedDecision"]
