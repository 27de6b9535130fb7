"""The event log and its verification, History, and export."""
