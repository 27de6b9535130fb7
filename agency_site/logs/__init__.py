"""The log: what a line says, and how it is written."""
