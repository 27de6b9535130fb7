import threading
from collections import deque


class FairLock:
    """A lock granted in order of arrival. With `threading.Lock`, a thread that loops can overtake those that wait."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._turns: deque[threading.Event] = deque()  # The first holds the lock.

    def acquire(self, timeout: float) -> bool:
        turn = threading.Event()
        with self._guard:
            self._turns.append(turn)
            self._turns[0].set()
        acquired = False
        try:
            acquired = turn.wait(timeout)
        finally:
            if not acquired:
                self._leave(turn)
        return acquired

    def release(self) -> None:
        self._leave(self._turns[0])

    def _leave(self, turn: threading.Event) -> None:
        with self._guard:
            self._turns.remove(turn)
            if self._turns:
                self._turns[0].set()
