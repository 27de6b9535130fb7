"""Pure functions over the JSON documents that agents send."""
