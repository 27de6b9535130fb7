"""The operator's pages: the case list, the case, decision forms, attempts and tasks."""
