"""One reader per format. Each returns None for what is not in its format."""
