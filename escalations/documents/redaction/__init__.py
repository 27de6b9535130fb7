"""Masks secrets in an agent's text and documents, and puts them back after an operator's edit."""

from .restoring import UntraceableMask, restore_masked
from .text import MASK, redact_text
from .values import redact

__all__ = ["MASK", "UntraceableMask", "redact", "redact_text", "restore_masked"]
