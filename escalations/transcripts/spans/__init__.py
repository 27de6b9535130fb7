"""Reads a conversation from OpenTelemetry spans, and from the log records that belong to them."""
