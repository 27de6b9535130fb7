"""Pages that show one picture, log or attachment in full."""
