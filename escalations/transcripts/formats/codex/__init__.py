"""Codex's two logs: the stream of `codex exec --json`, and the rollout that it saves for each session."""
