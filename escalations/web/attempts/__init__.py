"""A task's attempts as a timeline, on the case page and the task page."""
