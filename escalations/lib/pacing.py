import time

_SLICE_SECONDS = 0.002


class Pacer:
    """Call it often in a long background loop. It sleeps after each slice of work, so that requests get the GIL.

    A request gives up the GIL for each SQL statement, and beside a busy thread waits 5 ms each time to get it back.
    """

    def __init__(self) -> None:
        self._resumed_at = time.thread_time()

    def __call__(self) -> None:
        if time.thread_time() - self._resumed_at >= _SLICE_SECONDS:
            time.sleep(_SLICE_SECONDS)
            self._resumed_at = time.thread_time()
