"""Setting on-call up, and the duties that page and deliver."""
