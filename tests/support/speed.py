"""Settings of the test process that save time and change no behaviour."""

import gc
import sys

import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate
from django.dispatch import receiver

from escalations.lib.json import schema_checkers

# By default, a sixth of the time goes on scanning the imported libraries for garbage.
gc.set_threshold(50_000, 20, 20)

# Agency doesn't use Django's permissions, and each flush would create hundreds of them again.
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
post_migrate.disconnect(create_contenttypes)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """Run the session under one large frame, which saves a quarter of the time of a page.

    CPython keeps frames in 16 KB blocks, and maps and unmaps a block whenever a call crosses into it: hundreds of
    times in one request. A frame of 512 KB gets a block of 1 MB, and the calls under it fit in the other half.
    """
    others = config.pluginmanager.subset_hook_caller("pytest_cmdline_main", [sys.modules[__name__]])
    return others(config=config)


pytest_cmdline_main.__code__ = pytest_cmdline_main.__code__.replace(co_stacksize=1 << 16)


@pytest.hookimpl(trylast=True)
def pytest_collection_finish():
    gc.freeze()


@receiver(connection_created)
def _skip_fsync(connection, **_):
    """This process's database is thrown away. Servers that tests start keep the real setting."""
    if connection.vendor == "sqlite":
        connection.connection.execute("PRAGMA synchronous=OFF")


@pytest.fixture(autouse=True, scope="session")
def _skip_pauses():
    """Duties pause between writes to leave time for a server's requests. Here they only yield to other threads."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("escalations.lib.pacing._MAX_PAUSE_SECONDS", 0)
        patch.setattr("escalations.cases.actions.deadlines._MAX_PAUSE_SECONDS", 0)
        yield


@pytest.fixture
def short_schema_checks(monkeypatch):
    """Quarter the limits on checking a schema, for a test that spends all the CPU time that they allow."""
    for limit in ("_CPU_SECONDS", "_CONFINE_AFTER_SECONDS", "_BUDGET_SECONDS"):
        monkeypatch.setattr(schema_checkers, limit, getattr(schema_checkers, limit) / 4)
