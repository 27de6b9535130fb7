"""One parser per format. Each returns None for input in another format."""
