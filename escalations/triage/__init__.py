"""Pure triage: a report and its history in, a verdict out."""
