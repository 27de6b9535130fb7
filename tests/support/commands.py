from io import StringIO

import pytest
from django.core.management import call_command


@pytest.fixture
def command(db, monkeypatch):
    """Run an `agency` command in this process, and return its exit status and output."""
    monkeypatch.setattr("escalations.management.base.migrate", lambda: None)

    def run(*arguments):
        output = StringIO(newline="")
        try:
            call_command(*arguments, stdout=output)
        except SystemExit as exit:
            return exit.code, output.getvalue()
        return 0, output.getvalue()

    return run


@pytest.fixture
def verify(command):
    return lambda *arguments: command("audit", "verify", *arguments)
