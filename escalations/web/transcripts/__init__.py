"""A transcript as a conversation: its end on the case page, and the rest a click away."""
