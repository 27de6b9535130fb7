from escalations.actions import erasing, sealing, search_index, tallying
from escalations.duties.duty import Duty

DUTIES = [
    Duty("sealing", sealing.seal, every_seconds=2),
    Duty("sealing-stragglers", sealing.seal_stragglers, every_seconds=3600),
    Duty("search-index", search_index.index_all, every_seconds=1),
    Duty("tallies", tallying.keep_up, every_seconds=15),
    Duty("retention", erasing.apply_retention, every_seconds=60),
]
