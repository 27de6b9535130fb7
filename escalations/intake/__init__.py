"""What happens when an agent reports: parsing, triage, routing to supervisors, and outcomes."""
