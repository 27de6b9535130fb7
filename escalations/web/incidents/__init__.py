"""The pages of incidents, batches and rules."""
