"""Plays scenes side by side on a clock of its own, so that the audit log comes out in the order of time."""

import heapq
import itertools
from collections.abc import Iterator
from datetime import datetime, timedelta

from escalations import clock

# A scene acts, and yields the seconds until it acts again.
Scene = Iterator[float]


class Stage:
    def __init__(self) -> None:
        self._due: list[tuple[datetime, int, Scene]] = []
        self._order = itertools.count()

    def add(self, at: datetime, scene: Scene) -> None:
        heapq.heappush(self._due, (at, next(self._order), scene))

    def play(self, until: datetime) -> None:
        while self._due and self._due[0][0] <= until:
            at, _, scene = heapq.heappop(self._due)
            with clock.set_to(at):
                pause = next(scene, None)
            if pause is not None:
                self.add(at + timedelta(seconds=pause), scene)
