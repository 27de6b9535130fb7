"""Full-text search of escalations."""
