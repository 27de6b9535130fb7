"""Renders an agent's text and data as HTML: Markdown, diffs, code, logs and pictures."""
