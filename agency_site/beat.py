from datetime import datetime
from typing import Any

from celery import beat


class Scheduler(beat.Scheduler):
    """Keeps no state file, unlike Celery's default, and doesn't stall when the clock is set back."""

    _last_tick: datetime | None = None

    def tick(self, *args: Any, **kwargs: Any) -> Any:
        now = self.app.now()
        if self._last_tick and now < self._last_tick:
            for entry in self.schedule.values():
                entry.last_run_at = min(entry.last_run_at or now, now)
            self.populate_heap()
        self._last_tick = now
        return super().tick(*args, **kwargs)
