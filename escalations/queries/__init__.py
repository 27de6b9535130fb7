"""Every read, already narrowed to what the caller may see."""
