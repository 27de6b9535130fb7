"""Reads for paging, and for the on-call pages."""
