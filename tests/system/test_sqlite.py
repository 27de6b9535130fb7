"""The SQLite backend, on a database of its own, whichever one the suite uses."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db.utils import ConnectionHandler

from agency_site import environment
from agency_site.sqlite.fair_lock import FairLock
from tests.support.servers import eventually


@pytest.fixture
def cursor(tmp_path, django_db_blocker):
    connections = ConnectionHandler({"default": environment.database("", tmp_path)})
    with django_db_blocker.unblock(), connections["default"].cursor() as cursor:
        yield cursor
    connections.close_all()


def test_the_wal_shrinks_after_it_has_grown(cursor, tmp_path):
    wal = tmp_path / "agency.sqlite3-wal"
    cursor.execute("CREATE TABLE blobs AS SELECT zeroblob(20 << 20) AS content")
    assert wal.stat().st_size > 20 << 20
    cursor.execute("INSERT INTO blobs VALUES ('small')")
    assert wal.stat().st_size <= 16 << 20


def test_a_writer_that_loops_waits_behind_those_that_came_first():
    lock = FairLock()
    order = []

    def write(name):
        assert lock.acquire(30)
        order.append(name)
        lock.release()

    assert lock.acquire(0)
    with ThreadPoolExecutor(3) as pool:
        for number in range(3):
            pool.submit(write, number)
            eventually(lambda number=number: len(lock._turns) == number + 2)
        lock.release()
        write("again")
    assert order == [0, 1, 2, "again"]


def test_a_writer_that_gives_up_blocks_nobody():
    lock = FairLock()
    assert lock.acquire(0)
    assert not lock.acquire(0.01)
    lock.release()
    assert lock.acquire(0)
