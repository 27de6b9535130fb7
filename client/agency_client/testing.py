"""Fakes for your own tests: the real client over an in-memory server, with no network and no waiting."""

from collections.abc import Iterable, Mapping
from typing import Any

import httpx

from ._agency import Agency, AsyncAgency, Client
from ._errors import Modules
from ._fake_server import FakeServer
from ._io import IO, AsyncIO, BlockingIO
from ._types import Decision, VerdictAction

__all__ = ["FakeAgency", "FakeAsyncAgency"]


class _InMemory:
    def __init__(self, server: FakeServer, delays: list[float]) -> None:
        self.server = server
        self.delays = delays

    async def send(self, request: httpx.Request) -> httpx.Response:
        return self.server.answer(request)

    async def sleep(self, seconds: float) -> None:
        self.delays.append(seconds)


class _BlockingInMemory(_InMemory, BlockingIO):
    pass


class _AsyncInMemory(_InMemory, AsyncIO):
    pass


class _Fake(Client):
    def __init__(
        self,
        decisions: Iterable[Decision] = (),
        *,
        verdicts: Iterable[VerdictAction | Mapping[str, Any]] = (),
        local_modules: Modules = (),
        api_modules: Modules = (),
    ) -> None:
        """
        Args:
            decisions: Given in turn to each escalation that is waited for. Waiting for one more fails the test.
            verdicts: Given in turn to each failed attempt, as an action or a verdict's fields. After them, `escalate`.
        """
        self._server = FakeServer(decisions, verdicts)
        self.reports = self._server.reports
        """The body of each report, in order."""
        self.delays: list[float] = []
        """The seconds that `run` would have waited."""
        super().__init__("http://agency.invalid", "fake", local_modules=local_modules, api_modules=api_modules)

    def _ios(self) -> tuple[IO, IO]:
        return _BlockingInMemory(self._server, self.delays), _AsyncInMemory(self._server, self.delays)


class FakeAgency(_Fake, Agency):
    """Stands in for `Agency`."""


class FakeAsyncAgency(_Fake, AsyncAgency):
    """Stands in for `AsyncAgency`."""
