"""The queue, and the case beside it."""
