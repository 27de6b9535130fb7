"""The classifier's data, without any matching logic."""
