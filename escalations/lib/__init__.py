"""Helpers that know no feature and no model."""
