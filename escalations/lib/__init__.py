"""Helpers that depend on no feature or model."""
