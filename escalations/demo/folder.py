"""The demo's data folder. It is chosen before the settings are read, so that they know nothing of the user's data."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

_MARK = "_AGENCY_DEMO"


@contextmanager
def throwaway_data() -> Iterator[None]:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)  # Like Ctrl+C, so that the folder is removed.
    for name in [name for name in os.environ if name.startswith(("AGENCY_", "_AGENCY_", "DATABASE_URL"))]:
        del os.environ[name]
    with TemporaryDirectory(prefix="agency-demo-", ignore_cleanup_errors=True) as folder, suppress(KeyboardInterrupt):
        os.environ.update({"AGENCY_DATA_DIR": folder, _MARK: "1"})
        yield


def is_throwaway() -> bool:
    return _MARK in os.environ
