"""An escalation's life: locking, deciding, claims, comments, deadlines and filters."""
