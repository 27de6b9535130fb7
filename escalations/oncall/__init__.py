"""Schedules, policies, paging and message delivery."""
