import pytest

from tests.support.browsers import visit
from tests.support.desk import escalate_alone
from tests.support.driving import expect_case, set_undo_seconds


@pytest.fixture(scope="module")
def server_without_undo(shared_server):
    set_undo_seconds(shared_server, 0)
    return shared_server


@pytest.fixture
def cases(server):
    return [escalate_alone(server.agent, task) for task in ("First", "Second", "Third")]


@pytest.fixture
def desk(page, server, cases):
    visit(page, server)
    expect_case(page, "First")
    return page
