"""Makes each form act once, however often a browser sends it."""
