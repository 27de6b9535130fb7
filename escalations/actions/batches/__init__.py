"""Batches: `control` is what people do to one, `progress` decides its members, and `canaries` watches the first few."""
