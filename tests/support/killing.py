"""Run an agent once for each of its steps, kill it with SIGKILL at that step, and start it again until it ends."""

import json
import multiprocessing
import os
import signal
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from agency_client import Aborted, Parked, _leases, _run
from agency_client._io import AsyncIO, BlockingIO, _ssl_context

AT_ONCE = 8
MAX_STARTS = 40
TIMEOUT = 240


@dataclass
class Story:
    """One job. A step is the moment before a request, after its response, or after a side effect."""

    task_id: str
    kill_at: int
    path: Path
    process: multiprocessing.Process | None = field(default=None, repr=False)
    starts: int = 0
    escalations: list = field(default_factory=list, repr=False)  # Oldest first, including those of its turns.

    def read(self, kind):
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return [value for name, value in map(json.loads, lines) if name == kind]

    @property
    def effects(self):
        return self.read("effect")

    @property
    def end(self):
        """`{"result": …}`, `{"aborted": message}` or `{"raised": text}`."""
        return next(iter(self.read("end")), None)

    @property
    def killed_at(self):
        """The step, such as "before POST attempts", "after POST take" or "effect". None if it ended first."""
        return next(iter(self.read("killed")), None)

    @property
    def steps_before_kill(self):
        return self.read("step")[: self.kill_at]

    def _write(self, kind, value):
        with self.path.open("a") as file:
            file.write(json.dumps([kind, value], default=repr) + "\n")

    def _step(self, label):
        self._write("step", label)
        if len(self.read("step")) >= self.kill_at and not self.killed_at:
            self._write("killed", label)
            os.kill(os.getpid(), signal.SIGKILL)

    def _effect(self, value):
        self._write("effect", value)
        self._step("effect")

    def _live(self, agent):
        """The child process. Its leases are short, so that the next one needn't wait 30 seconds."""
        _leases.LEASE_SECONDS = 1.5
        _run.BUSY_POLL_SECONDS = 0.3
        for io in (BlockingIO, AsyncIO):
            io.send = self._with_steps(io.send)
        try:
            self._write("end", {"result": agent(self.task_id, self._effect)})
        except Parked as parked:
            time.sleep(min(parked.retry_after_seconds or 0.2, 1))
        except Aborted as aborted:
            self._write("end", {"aborted": aborted.decision.message})
        except Exception as error:
            self._write("end", {"raised": repr(error)})

    def _with_steps(self, send):
        async def send_with_steps(io, request):
            label = f"{request.method} {request.url.path.rpartition('/')[2]}"
            self._step(f"before {label}")
            response = await send(io, request)
            self._step(f"after {label}")
            return response

        return send_with_steps

    def _keep_running(self, agent):
        """Start the agent if it is down. Return False once it has ended."""
        if self.process and self.process.is_alive():
            return True
        if self.process:
            self.process.close()
            self.process = None
        if self.end:
            return False
        self.starts += 1
        assert self.starts <= MAX_STARTS, self.read("step")
        self.process = multiprocessing.get_context("fork").Process(target=self._live, args=[agent])
        self.process.start()
        return True


def kill_at_every_step(server, folder, agent, decide):
    """Return a `Story` for each step.

    `agent(task_id, effect)` runs the job, and calls `effect(value)` for each side effect. `decide(escalation)` returns
    the body of the decision on each escalation, which it gets in full.
    """
    _ssl_context()  # Or each child would load the certificates.
    # This one is never killed. It shows how many steps there are, so that few others outlive theirs.
    pilot = Story(f"{folder.name}-000", sys.maxsize, folder / "0.jsonl")
    stories = []
    running = [pilot]
    deadline = time.monotonic() + TIMEOUT
    try:
        while True:
            running = [story for story in running if story._keep_running(agent)]
            has_outlived = any(story not in running and not story.killed_at for story in stories)
            if has_outlived and not running:
                break
            number = len(stories) + 1
            steps = len(pilot.read("step"))
            may_start = number <= steps or all(story.kill_at <= steps for story in running)
            if not has_outlived and may_start and len(running) < AT_ONCE:
                stories.append(Story(f"{folder.name}-{number:03}", number, folder / f"{number}.jsonl"))
                running.append(stories[-1])
            for escalation in server.operator.listed(state="open"):
                server.operator.post(
                    f"/escalations/{escalation['id']}/decision", decide(server.operator.read(escalation))
                )
            assert time.monotonic() < deadline, [story.read("step")[-5:] for story in running]
            time.sleep(0.05)
    finally:
        for story in (pilot, *stories):
            if story.process:
                story.process.kill()
                story.process.join()
    listed = _all_escalations(server)
    for story in stories:
        story.escalations = [item for item in listed if item["task_id"].startswith(story.task_id)]
    return [story for story in stories if story.killed_at]


def _all_escalations(server):
    items = []
    cursor = ""
    while cursor is not None:
        page = server.operator.get("/escalations", limit=200, cursor=cursor).json()
        items += page["items"]
        cursor = page["next_cursor"]
    return items[::-1]
