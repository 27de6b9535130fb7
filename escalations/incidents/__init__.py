"""A queue's open failures that share a fingerprint."""
