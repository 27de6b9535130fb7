"""Login, people, queues, agents and tokens."""
