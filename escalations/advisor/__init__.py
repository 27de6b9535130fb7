"""Optional advice from a language model."""
