"""Deciding in Slack: the app, its two transports, linked users, and the messages with their buttons."""
