"""A team: a router that gives each turn to a member, and gets every result back."""

import itertools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, cast

from ._attempt import Attempt, current_attempt
from ._briefs import with_guidance, without_retry_fields
from ._exceptions import AgencyError, UnknownWorker
from ._io import run_sync
from ._json import encode
from ._run import Run, Work
from ._types import CONTEXT_FIELDS, Decision, Finish, Handoff, Json, ReportFields, Turn

Router = Callable[[Any, Sequence[Turn]], Handoff | Finish | Awaitable[Handoff | Finish]]

# The other report fields describe one piece of work, so they stay with the team's own task.
_SHARED_FIELDS = {"operation", "transcript", "severity", "labels", "timeout_seconds", "on_timeout", "callback_url"}
_SHARED_FIELDS |= set(CONTEXT_FIELDS)


class MaxTurnsExceeded(Exception):
    """Triage escalates an error of this name, so a person decides whether the team goes on."""


class Team:
    """A `work` function in which a router picks a member for each turn, until it finishes.

    Each turn is a child task with its own retries and escalations. The server records each routing, so a restarted
    team carries on after its last finished turn.

    Args:
        router: Called as `router(brief, turns)`, with the finished turns. Returns `Handoff(name, payload)` or
            `Finish(result)`.
        members: The `work` functions by name. A member can be another team.
        max_turns: After this many turns, the team's task escalates. A resubmit allows as many again.
    """

    def __init__(self, router: Router, members: Mapping[str, Work[Any]], *, max_turns: int = 20) -> None:
        if not members or not all(map(callable, [router, *members.values()])):
            raise TypeError("`router` is a function, and `members` maps one or more names to `work` functions.")
        if max_turns < 1:
            raise ValueError(f"`max_turns` must be at least 1, not {max_turns}.")
        self.router = router
        self.members = dict(members)
        self.max_turns = max_turns

    def __call__(self, brief: Any) -> Any:
        """Work on the running task. Under `AsyncAgency`, this returns an awaitable."""
        attempt = current_attempt()
        run = cast("Run[Any]", attempt._run)
        if attempt._has_team:
            raise AgencyError(
                f"Task {attempt.task_id} can have only one team. Make both members of a third, or run each as a task."
            )
        attempt._has_team = True
        work = self._work(run, attempt, brief)
        return work if run.core.http.io.is_async else run_sync(work)

    async def _work(self, run: Run[Any], attempt: Attempt, brief: Any) -> Any:
        recorded = await run.core.http.get("/turns", task_id=attempt.task_id)
        routings = list(recorded["items"])
        numbers = itertools.count(recorded["next_number"])
        if routings and not run.turns and not run.once:
            run.warn_if_unnamed()
        while True:
            if run.needs_team_lease:
                await run.leases.take_team(run.core, attempt.task_id, run.progress["job"])
            if len(run.turns) >= len(routings):
                choice = await run.core.http.io.call(lambda turns: self.router(brief, turns), list(run.turns))
                if isinstance(choice, Finish):
                    return choice.result
                self._check_handoff(choice, attempt)
                if sum(routing["round"] >= run.progress["round"] for routing in routings) >= self.max_turns:
                    raise MaxTurnsExceeded(f"Max turns ({self.max_turns}) exceeded: the team's router didn't finish.")
                team = {"task_id": attempt.task_id, "brief": attempt.brief, "job": run.progress["job"]}
                routing = await run.core.post_for_team("/turns", {**team, "number": next(numbers), **encode(choice)})
                if (routing["agent"], routing["payload"]) == (choice.agent, encode(choice.payload)):
                    routing["payload"] = choice.payload  # In its own types. Otherwise another copy routed first.
                routings.append(routing)
            await self._take_turn(run, attempt, routings[len(run.turns)])

    def _check_handoff(self, choice: Any, attempt: Attempt) -> None:
        if not isinstance(choice, Handoff):
            raise TypeError(f"A router returns a Handoff or a Finish, not {type(choice).__name__}.")
        if choice.agent not in self.members:
            raise UnknownWorker(
                f"Task {attempt.task_id} was routed to {choice.agent!r}, but the team has no member of that name "
                f"(it has {', '.join(map(repr, self.members))}).",
                Decision.resubmit(handoff=choice),
            )

    async def _take_turn(self, run: Run[Any], attempt: Attempt, routing: Json) -> None:
        name = routing["agent"]
        self._check_handoff(Handoff(name, routing["payload"]), attempt)  # It may have left the team since.
        # The payload goes in the brief, so that an operator sees what the member was asked, and can amend it.
        document = with_guidance(without_retry_fields(attempt.brief), "payload", encode(routing["payload"]))
        document |= routing["ids"]
        first = Attempt(routing["ids"]["brief_id"], document, payload=routing["payload"])
        fields = cast(ReportFields, {key: value for key, value in attempt.report.items() if key in _SHARED_FIELDS})
        fields["labels"] = {**(fields.get("labels") or {}), "member": name}
        turn = Run(
            run.core, run.original_brief, first, self.members[name], self.members, fields, waits=run.waits, once=True
        )
        done = await turn.run_until_done()
        run.turns.append(Turn(turn.handed_to or routing["handed_off_to"] or name, done.result))
        run.needs_team_lease |= turn.followed_decision
