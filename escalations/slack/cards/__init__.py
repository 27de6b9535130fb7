"""The blocks of each kind of message. They are drawn from the current state, and never stored."""
