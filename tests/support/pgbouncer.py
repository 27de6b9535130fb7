"""A throwaway PgBouncer on loopback, in front of a test's PostgreSQL."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.servers import eventually, free_port, require_program


@contextmanager
def pgbouncer(postgres, database, **settings):
    """Yield the URL that reaches the database through PgBouncer."""
    program = shutil.which("pgbouncer", path="/usr/sbin") or require_program("pgbouncer", "pgbouncer")
    port = free_port()
    settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": "", "auth_type": "any"}
    lines = ["[databases]", f"{database} = host=127.0.0.1 port={postgres.port} user=postgres", "[pgbouncer]"]
    lines += [f"{name} = {value}" for name, value in settings.items()]
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.

    with tempfile.TemporaryDirectory(prefix="agency-pgbouncer-") as folder:
        config = Path(folder, "pgbouncer.ini")
        config.write_text("\n".join([*lines, ""]))
        if user:
            shutil.chown(folder, user)
            shutil.chown(config, user)
        with subprocess.Popen([program, "--quiet", config], user=user, cwd=folder) as process:
            try:
                eventually(lambda: _is_listening(port))
                yield f"postgres://postgres@127.0.0.1:{port}/{database}"
            finally:
                process.kill()


def _is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
