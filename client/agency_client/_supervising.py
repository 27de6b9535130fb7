"""The supervisor's inbox and polling loop."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ._core import POLL_SECONDS, Core
from ._escalation import BaseEscalation
from ._exceptions import Refused
from ._http import logger
from ._io import NeedsAsync
from ._types import Decision, Json


async def inbox(core: Core, wait: float) -> list[Json]:
    """Fetch each escalation in the inbox in full, with its attempts."""
    found = []
    for item in (await core.http.get("/inbox", wait=wait))["items"]:
        with _ignore_if_gone():
            found.append(await core.get_escalation(item["id"]))
    return found


async def supervise(
    core: Core, decide: Callable[[Any], Any], escalation_class: type[BaseEscalation], timeout: float | None
) -> None:
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while True:
        remaining = max(deadline - time.monotonic(), 0)
        retry_seconds = max(remaining, core.http.retry_seconds)
        waiting = await core.http.get(
            "/inbox", retry_seconds=retry_seconds, wait=round(min(remaining, POLL_SECONDS), 3)
        )
        for item in waiting["items"]:
            with _ignore_if_gone():
                escalation = escalation_class(core, await core.get_escalation(item["id"]))
                if not await _try_to_decide(core, decide, escalation):
                    await core.pass_up(escalation.id)
        if time.monotonic() >= deadline:
            return


async def _try_to_decide(core: Core, decide: Callable[[Any], Any], escalation: BaseEscalation) -> bool:
    """Call `decide` and submit its decision. Return False if the escalation should be passed up instead."""
    try:
        decision = await core.http.io.call(decide, escalation)
        if decision is None:
            return False
        if not isinstance(decision, Decision):
            raise TypeError(f"A supervisor returns a Decision or None, not {type(decision).__name__}.")
        with _ignore_if_gone():
            await core.decide(escalation.id, decision)
    except NeedsAsync:
        raise
    except Exception:  # A broken supervisor must not keep an escalation from reaching a person.
        logger.exception("Couldn't decide escalation %s, so it goes up.", escalation.id)
        return False
    return True


@contextmanager
def _ignore_if_gone() -> Iterator[None]:
    """Ignore a 404 or 409 for an escalation that has left the inbox.

    At any moment an operator may decide it, its agent may withdraw it, or the supervisor's time may expire.
    """
    try:
        yield
    except Refused as error:
        if error.status_code not in (404, 409):
            raise
