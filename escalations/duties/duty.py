import time
from collections.abc import Callable
from dataclasses import dataclass, field

from escalations import clock
from escalations.models import Heartbeat

_BEAT_SECONDS = 10


@dataclass(slots=True)
class Duty:
    """Its work finds what is due from rows, is cheap when nothing is, and is safe to run in two processes at once."""

    name: str
    work: Callable[[], object]
    every_seconds: float
    _last_beat: float | None = field(default=None, init=False)

    def run(self) -> None:
        self.work()
        if self._last_beat is None or time.monotonic() - self._last_beat >= _BEAT_SECONDS:
            beat = Heartbeat(duty=self.name, at=clock.now())
            Heartbeat.objects.bulk_create([beat], update_conflicts=True, unique_fields=["duty"], update_fields=["at"])
            self._last_beat = time.monotonic()
