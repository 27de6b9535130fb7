"""One decision for many escalations now."""
