"""One form of backup for both databases, so that either can be restored into the other."""
