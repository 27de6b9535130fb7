"""Settings of the test process that save time and change no behaviour."""

import gc

import pytest
from django.db.backends.signals import connection_created
from django.dispatch import receiver

# By default, a sixth of the time goes on scanning the imported libraries for garbage.
gc.set_threshold(50_000, 20, 20)


@pytest.hookimpl(trylast=True)
def pytest_collection_finish():
    gc.freeze()


@receiver(connection_created)
def _skip_fsync(connection, **_):
    """This process's database is thrown away. Servers that tests start keep the real setting."""
    if connection.vendor == "sqlite":
        connection.connection.execute("PRAGMA synchronous=OFF")
