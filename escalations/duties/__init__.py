"""Background work: plain functions that a thread of `agency serve`, or a Celery worker, calls again and again."""
