"""Reads of incidents, batches and rules."""
