"""One decision for future escalations with the same error."""
