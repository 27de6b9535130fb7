"""Agents that work through the real API for as long as the demo runs, and act on what is decided."""

import asyncio
import itertools
import ssl
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

import httpx

from escalations.demo import catalog, finance
from escalations.demo.jobs import Job, Json

_SECONDS_BETWEEN_JOBS = 20
_MOST_NEW_JOBS_AT_ONCE = 8
_JOBS: tuple[Callable[[int], Job | list[Job]], ...] = (
    *(catalog.rate_limited, catalog.half_translated, catalog.description, finance.locked_stock),
    *(catalog.description, finance.refund, catalog.rate_limited, catalog.market_study),
    *(catalog.description, finance.locked_stock, catalog.description, catalog.price_question),
)


@dataclass(frozen=True, slots=True)
class Waiting:
    """A job that the history left waiting for a decision."""

    job: Job
    escalation_id: str


class Fleet:
    def __init__(self, url: str, tokens: dict[str, str]) -> None:
        self.url, self.tokens = url, tokens
        self._tasks: set[asyncio.Task[None]] = set()
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Unused, but each client would load its own, slowly.

    async def run(self, waiting: list[Waiting]) -> None:
        self._start(self._supervise("research-lead"))
        for each in waiting:
            self._start(self._follow(each.job, each.escalation_id))
            await asyncio.sleep(0.02)
        places = asyncio.Semaphore(_MOST_NEW_JOBS_AT_ONCE)
        for number, make in enumerate(itertools.cycle(_JOBS), 9000):
            await asyncio.sleep(_SECONDS_BETWEEN_JOBS)
            await places.acquire()
            made = make(number)
            self._start(self._work_through(made if isinstance(made, list) else [made], places))

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _work_through(self, jobs: list[Job], places: asyncio.Semaphore) -> None:
        try:
            for job in jobs:
                if escalation_id := await self._work(job):
                    await self._follow(job, escalation_id)
        finally:
            places.release()

    async def _work(self, job: Job, brief: Json | None = None) -> str | None:
        """Returns the id of the escalation that it ended in, if any."""
        brief = brief or job.brief
        if job.ask:
            return str((await self._call(job.agent, "/escalations", job.report(brief, job.ask)))["id"])
        for failure in job.tries:
            verdict = await self._call(job.agent, "/attempts", job.report(brief, failure))
            if verdict["escalation"]:
                return str(verdict["escalation"]["id"])
            brief = verdict["amended_brief"] or brief
            await asyncio.sleep(verdict["retry_delay_seconds"] + 1)
        await self._call(job.agent, "/attempts", job.success(brief))
        return None

    async def _follow(self, job: Job, escalation_id: str | None) -> None:
        while escalation_id:
            answer = await self._call(job.agent, f"/escalations/{escalation_id}/decision?wait=60")
            if answer["state"] != "open":
                escalation_id = await self._obey(job, answer["decision"])

    async def _obey(self, job: Job, decision: Json | None) -> str | None:
        if decision is None or not job.goes_on_after(decision["action"]):
            return None
        await asyncio.sleep(2)
        brief, handoff = decision["brief"] or job.brief, decision["handoff"]
        if not handoff and not job.fixed_by(brief):
            return await self._work(job, brief)
        # An agent that was added during the demo has no token here.
        agent = handoff["agent"] if handoff and handoff["agent"] in self.tokens else job.agent
        await self._call(agent, "/attempts", job.success(brief))
        return None

    async def _supervise(self, name: str) -> None:
        while True:
            for item in (await self._call(name, "/inbox?wait=60"))["items"]:
                await asyncio.sleep(10)
                await self._send(name, f"/escalations/{item['id']}/pass", {})
            await asyncio.sleep(1)

    async def _call(self, agent: str, path: str, body: Json | None = None) -> Json:
        response = await self._send(agent, path, body)
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise asyncio.CancelledError  # Its token was revoked in the settings, so it stops.
        answer: Json = response.raise_for_status().json()
        return answer

    async def _send(self, agent: str, path: str, body: Json | None) -> httpx.Response:
        """Keeps trying while the server is starting or busy."""
        headers = {"Authorization": f"Bearer {self.tokens[agent]}"}
        # A client for each call, because one pool grows slow with hundreds of polls waiting in it.
        async with httpx.AsyncClient(headers=headers, timeout=90, verify=self._tls, trust_env=False) as client:
            while True:
                try:
                    response = await client.request(
                        "GET" if body is None else "POST", f"{self.url}/api/v1{path}", json=body
                    )
                    if response.status_code not in (429, 503):
                        return response
                except httpx.TransportError:
                    pass
                await asyncio.sleep(2)
