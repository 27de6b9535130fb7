"""Socket Mode: payloads arrive on a WebSocket that Agency opens, so the server needs no public address."""
