"""The program of a checker process: it answers each line, a CPU limit and a check, until its parent hangs up."""

import json
import re
import resource
import signal
import sys
import time
from contextlib import suppress

from escalations.lib.json import schema_messages, schema_runner

OUT_OF_MEMORY = 3  # An exit status.
_MEMORY_BYTES = 1 << 30
_LARGE_SCHEMA = 10_000
_RUNNERS = {"api": schema_runner.run, "page": schema_messages.run}


def serve() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no limit on memory.
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    # By default these signals end the process, even in the middle of C code.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    print("ready", flush=True)
    for line in sys.stdin:
        seconds, request = line.split(" ", 1)
        signal.setitimer(signal.ITIMER_PROF, float(seconds))
        started = time.thread_time()
        audience, schema, result = json.loads(request)
        errors = _RUNNERS[audience](schema, result)
        answer = json.dumps([errors, time.thread_time() - started])
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(answer, flush=True)
        if len(schema) > _LARGE_SCHEMA:
            re.purge()  # Or its compiled patterns would count against later checks' memory.


if __name__ == "__main__":
    try:
        serve()
    except MemoryError:
        sys.exit(OUT_OF_MEMORY)
    except ConnectionError:
        pass  # The parent has gone.
