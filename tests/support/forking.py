"""Runs `agency` commands in forks of one process that has already imported Agency, which saves 2 seconds each."""

import multiprocessing
import os
import signal
import subprocess
import tempfile
import threading
from functools import cache
from multiprocessing import connection, forkserver
from pathlib import Path
from unittest import mock

_CONTEXT = multiprocessing.get_context("forkserver")
_PRELOADED = "tests.support.preloading"
# Starting a process reads the exit status of all the others, and each can be read only once.
_lock = threading.Lock()


class Fork:
    """As much of `subprocess.Popen` as the tests use. The process has its own session, and its streams are paths."""

    def __init__(self, command, env, *, stdin=os.devnull, stdout, stderr):
        self.args = [str(part) for part in command]
        self._process = _CONTEXT.Process(target=_run, args=[self.args, env, stdin, stdout, stderr])
        with _lock:
            _start_fork_server()
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _lock:
            return self._process.exitcode

    def wait(self, timeout):
        if self.poll() is None and not connection.wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def kill(self):
        if self.poll() is None:
            os.kill(self.pid, signal.SIGKILL)


def run_forked(command, env, *, input, timeout):
    """Like `subprocess.run`, with its output captured as text."""
    with tempfile.TemporaryDirectory(prefix="agency-command-") as folder:
        stdin, stdout, stderr = (Path(folder, name) for name in ("stdin", "stdout", "stderr"))
        stdin.write_text(input or "")
        process = Fork(command, env, stdin=stdin, stdout=stdout, stderr=stderr)
        try:
            status = process.wait(timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, status, stdout.read_text(), stderr.read_text())


@cache
def _start_fork_server():
    _CONTEXT.set_forkserver_preload([_PRELOADED])
    with mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).resolve().parents[2])):
        forkserver.ensure_running()


def _run(*arguments):
    from tests.support import preloading  # Not at the top: importing it sets Django up for a server.

    preloading.run(*arguments)
