"""Charts and figures over a period."""
