"""Pure readers of what callers send: a report, or a decision. They check it, and redact what must not be stored."""
