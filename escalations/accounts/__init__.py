"""Users, queues, members, agents, tokens and access."""
