"""Retention periods, and erasing a task."""
