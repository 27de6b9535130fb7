"""Locking, deciding, claims, comments, deadlines and filters."""
