"""The first migration imports this path, and released migrations never change."""

from escalations.models.batches import new_batch_id as new_batch_id
