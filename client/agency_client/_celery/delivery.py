"""One delivery of a task: at most one attempt, and then whatever triage or a decision says.

A healthy task leaves nothing in Agency. From its first failure on, its continuation holds its `message`, the `round`
that the message's arguments belong to, and the latest attempt's `outcome`. Any delivery is then only a
signal to hold the continuation and carry on from there, so that a second copy is harmless.
"""

import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NoReturn

from celery import states
from celery.exceptions import Ignore, Retry, TaskPredicate
from celery.utils.time import maybe_make_aware
from kombu.exceptions import EncodeError

from .. import _leases
from .._attempt import Attempt
from .._core import Core
from .._dependencies import with_dependency
from .._errors import describe_exception
from .._exceptions import AgencyError, Parked, Refused, Stopped, Unreachable
from .._http import logger
from .._io import run_sync
from .._json import encode
from .._links import normalise_links
from .._run import Run
from .._trimming import LeftOut, shorten
from .._types import Done, Json
from . import messages
from .arguments import Misfit, from_brief, to_brief
from .continuation import Continuation

ESCALATED = "ESCALATED"
DEFER_SECONDS = 10.0  # How long a failure waits in the broker while Agency is down.
OUTAGE_SECONDS = 60.0  # How long new tasks don't ask Agency after it has failed to answer.
_MAX_SAVED_TEXT = 10_000  # An outcome may have to fit in a message header.
_FIRST_ROUND = {"job": 1, "round": 1, "leases": [], "salvaged": []} | dict.fromkeys(
    ("open_failure", "resubmit", "ended", "latest_attempt")
)
_INTERRUPTED = {"type": "WorkerLostError", "message": "The worker died, or the task exceeded its hard time limit."}

_down_until: dict[str, float] = {}  # By URL.


class Delivery(Run[Json]):
    def __init__(self, task: Any, core: Core, function: Callable[..., Any]) -> None:
        request = task.request
        # A task that replaces another inherits its id.
        nesting = request.get("replaced_task_nesting")
        task_id = f"{request.id}/{nesting}" if nesting else request.id
        fields: Any = {**task.report_fields, "task_id": task_id}
        super().__init__(core, {}, Attempt(task_id, {}), self._call, {}, fields, waits=False, once=True)
        self.task = task
        self.request = request
        self.function = function
        self.serializer = request.get(messages.SERIALIZER) or task.serializer
        self.continuation = Continuation(core, task_id, task.name)
        self.saved: Json = {"round": 1, "outcome": json.loads(request.get(messages.OUTCOME) or "null")}
        self._save_message(task.signature_from_request())
        self._value: list[Any] = []  # What the function returned, if it did.
        self._has_called = False
        self._needs_report = False
        self._refusal: str | None = None
        self._has_ended_task = False

    def carry_out(self) -> Any:
        """Return the task's result, raise its failure, or raise `Ignore` if it goes on in a later delivery."""
        try:
            self._begin()
            return self._obey()
        except Exception as error:
            if self._has_ended_task or isinstance(error, TaskPredicate) or not self.continuation.is_held:
                raise
            # Such as a soft time limit while reporting. Failing would run the errbacks of a task that goes on.
            logger.exception("Task %s was interrupted, and will be delivered again.", self.task_id)
            raise Ignore from None

    def _obey(self) -> Any:
        try:
            done = run_sync(self.run_until_done())
        except Parked as parked:
            self._park(parked)
        except Stopped:
            self._park(Parked("The worker is shutting down.", retry_after_seconds=_leases.LEASE_SECONDS))
        except Unreachable as error:
            self._defer(error)
        except Refused as error:
            if error.status_code == 401 and self.continuation.is_held:
                self._defer(error)
            logger.error("Task %s ends without Agency. %s", self.task_id, error)
            self._has_ended_task = True
            if self._value:
                return self._value[0]
            raise self._last_error or error from None
        except AgencyError:  # Such as `Aborted` or `Withdrawn`.
            self._has_ended_task = True
            raise
        self._has_ended_task = True
        return self._result(done)

    def finish(self) -> None:
        if self._has_ended_task:
            self.continuation.release(finished=True)
        self.continuation.abandon()

    def _begin(self) -> None:
        """Hold the continuation if there is one. Raise `Ignore` if this delivery has nothing to do."""
        is_saved = self.request.get(messages.IS_SAVED)
        may_have_run = is_saved or self.saved["outcome"] or (self.request.delivery_info or {}).get("redelivered")
        answer: Json = {"status": "unknown"}
        try:
            if may_have_run or time.monotonic() > _down_until.get(self.core.http.url, 0):
                # The broker would repeat an attempt whose worker died, without asking triage.
                is_unsafe = _is_unsafe(self.fields.get("operation"))
                answer = self.continuation.hold(self.saved if is_unsafe else None)
        except AgencyError as error:
            if is_saved or (may_have_run and isinstance(error, Unreachable)):
                self._defer(error)
            logger.warning("Task %s starts without Agency. %s", self.task_id, error)
            _down_until[self.core.http.url] = time.monotonic() + OUTAGE_SECONDS
        if answer["status"] == "held":
            self.saved = answer["payload"]
            self.request.headers = {**(self.request.headers or {}), messages.IS_SAVED: True}
        elif answer["status"] != "unknown":
            self._drop(answer)
        if self.continuation.is_held or self.saved["outcome"]:
            message = self._message()
            if messages.has_ended(self.task, message):
                self._has_ended_task = True
                raise Ignore
            self.request.args = message["args"]
            self.request.kwargs = message["kwargs"]
            self.request.retries = message["options"]["retries"]
        self.next_attempt.brief = to_brief(self.task, self.request.args, self.request.kwargs)

    async def _fetch_progress(self) -> Json:
        if not self.continuation.is_held:
            if not self.progress:
                self.progress = _FIRST_ROUND
                return self.progress
            self._save()
        return await super()._fetch_progress()

    async def _take_resubmit(self, resubmit: Json) -> None:
        arguments = to_brief(self.task, self.request.args, self.request.kwargs)["arguments"]
        await super()._take_resubmit({**resubmit, "handoff": None})
        if self.saved["round"] == self.progress["round"]:  # `retry` may have changed the arguments since.
            self.next_attempt.brief = {**self.next_attempt.brief, "arguments": arguments}
        elif resubmit["handoff"] and (await self.core.wait(resubmit["escalation_id"], None)).handoff:
            self._refusal = "A Celery task can't be handed off. Resubmit it without a handoff."

    async def _call_work(self, attempt: Attempt) -> tuple[Any, BaseException | None]:
        if self.saved["round"] != self.progress["round"]:
            self.saved["outcome"] = None
            self.request.retries = 0
        if self.saved["outcome"]:
            return None, None  # `_report` sends it.
        if self._has_called:  # Time limits are for one attempt.
            self._park_for(0, "it has been resubmitted")
        try:
            self._prepare(attempt)
        except Misfit as misfit:
            self.saved["outcome"] = {"result": {"status": "blocked", "blockers": [str(misfit)]}}
            return None, None
        try:
            _, error = await super()._call_work(attempt)
        except (Unreachable, Refused) as own_error:
            error = own_error
        finally:
            self.saved["outcome"] = None
        if error is not None and isinstance(error, (TaskPredicate, *self.task.throws)):
            self._pass_on(error)
        is_gated = attempt._has_checked_in or attempt.report.keys() & {"confidence", "evidence"}
        self._needs_report = bool(error is not None or is_gated or self.leases.has_taken)
        if attempt._check_in_verdict is None:
            self.saved["outcome"] = self._outcome(attempt, error)
        return None, error

    def _prepare(self, attempt: Attempt) -> None:
        """Put the brief's arguments in the request, and record that an attempt is under way."""
        if refusal := self._refusal:
            self._refusal = None
            raise Misfit(refusal)
        if self.continuation.is_held:
            request = self.request
            request.args, request.kwargs = from_brief(self.task, attempt.brief, request.args, request.kwargs)
            self._save_message(self.task.signature_from_request())
            self.saved["round"] = self.progress["round"]
            self.saved["outcome"] = {"error": _INTERRUPTED, "operation": self.saved.get("operation")}
            self._save()

    def _call(self, _brief: Json) -> None:
        self._has_called = True
        if self.task._tracks_started and not self.request.ignore_result:
            self.task.update_state(state=states.STARTED, meta={"pid": os.getpid(), "hostname": self.request.hostname})
        self._value = [self.function(*self.request.args, **self.request.kwargs)]

    def _outcome(self, attempt: Attempt, error: BaseException | None) -> Json:
        """Return the report's fields. The function's value never counts as a status or an error."""
        outcome: Json = encode({**attempt.report, "transcript": None, "on_timeout": None, "attachments": None})
        outcome["links"] = normalise_links(attempt.report.get("links"))
        # An outcome is saved unmasked, and may have to fit in a message header.
        outcome["had_attachments"] = attempt.report.get("attachments") is not self.fields.get("attachments")
        self.saved["operation"] = outcome.get("operation")
        if error is not None:
            described = describe_exception(error, self.core.phase_modules)
            texts = {name: shorten(described[name], _MAX_SAVED_TEXT) for name in ("message", "traceback")}
            operation = with_dependency(outcome.get("operation"), error, self.core.http.url)
            return outcome | {"error": described | texts, "operation": operation}
        if self._needs_report or self.continuation.is_held:
            with suppress(EncodeError):
                outcome["value"] = messages.freeze(self._value[0], self.serializer)
            outcome |= {"result": {"status": "done", "value": encode(self._value[0])}, "result_wrapper": "value"}
        return outcome

    async def _report(self, brief: Json, fields: Json) -> Json:
        if fields.get("result", {}).get("status") == "blocked":
            self.saved["outcome"] = {"result": fields["result"]}  # The run's own, about an abandoned take.
        outcome = self.saved["outcome"]
        if not (self.continuation.is_held or self._needs_report or outcome.keys() & {"error", "result"}):
            return {"action": "complete", "attempt": 1}
        self._save()
        own = {name: value for name, value in outcome.items() if value is not None and name != "value"}
        if own.pop("had_attachments", False) and not self._has_called:
            lost = LeftOut("the attempt's own attachments", "it was reported by a later delivery of the task")
            own["attachments"] = [fields.get("attachments"), lost]
        return await super()._report(brief, {**fields, "result": None, "result_wrapper": None, **own})

    async def _follow_verdict(self, verdict: Json, value: Any) -> Done[Json] | None:
        if verdict["action"] not in ("complete", "escalate"):
            self.saved["outcome"] = None
        done = await super()._follow_verdict(verdict, value)
        if done is None and verdict["action"] != "escalate":
            self._park_for(0, "triage says to retry")
        return done

    def _result(self, done: Done[Json]) -> Any:
        outcome = self.saved["outcome"] or {}
        is_accepted = done.decision and "value" in outcome and done.decision.result == outcome["result"]
        if done.decision and not is_accepted:
            return done.decision.result
        if self._value:
            return self._value[0]
        return messages.thaw(self.task.app, outcome["value"]) if "value" in outcome else done.result

    def _pass_on(self, error: BaseException) -> NoReturn:
        """Leave one of Celery's own signals, or an error that the task expects, to Celery."""
        if not isinstance(error, Retry) and not getattr(error, "requeue", False):
            self._has_ended_task = True
        elif self.continuation.is_held:
            if signature := getattr(error, "sig", None):
                self._save_message(signature)
            when = getattr(error, "when", None) or 0
            if isinstance(when, datetime):
                when = (maybe_make_aware(when) - datetime.now(UTC)).total_seconds()
            self._save()
            run_sync(self.leases.release(self.core))
            self.continuation.release(seconds=max(when, 0))
        raise error

    def _park(self, parked: Parked) -> NoReturn:
        try:
            self._save()
        except Unreachable as error:
            self._defer(error)
        logger.info("%s", parked)
        escalation = parked.escalation
        if not self.request.ignore_result:
            if escalation:
                self.task.update_state(state=ESCALATED, meta={"escalation_id": escalation.id, "url": escalation.url})
            else:
                self.task.update_state(state=states.RETRY, meta=Retry(str(parked)))
        self.continuation.release(seconds=parked.retry_after_seconds, escalation_id=escalation and escalation.id)
        raise Ignore from None

    def _defer(self, error: AgencyError) -> NoReturn:
        """Free the worker while Agency is down. It sends a saved task again, and the broker keeps any other."""
        logger.warning("Task %s waits for Agency. %s", self.task_id, error)
        if not (self.continuation.is_held or self.request.get(messages.IS_SAVED)):
            countdown = self.core.http.io.jitter(DEFER_SECONDS)
            messages.send(self.task, self._message(), outcome=self.saved["outcome"], countdown=countdown)
        raise Ignore from None

    def _save(self) -> None:
        """Save the continuation, creating it if need be. Raise `Ignore` if another delivery has got there first."""
        was_held = self.continuation.is_held
        answer = self.continuation.hold(self.saved)
        if answer["status"] != "held" or not (was_held or answer["payload"]["message"] == self.saved["message"]):
            self.continuation.release()
            self._drop(answer)

    def _drop(self, answer: Json) -> NoReturn:
        logger.info("Dropped a second delivery of task %s (%s).", self.task_id, answer["status"])
        raise Ignore

    def _save_message(self, signature: Any) -> None:
        # Serialized at once, because the function may change its arguments in place.
        self.saved["message"] = messages.freeze(messages.to_message(signature, self.serializer), self.serializer)

    def _message(self) -> Json:
        message: Json = messages.thaw(self.task.app, self.saved["message"])
        return message


def _is_unsafe(operation: Any) -> bool:
    """Read the operation as the server does: in any letter case, and taking the safer of two spellings."""
    items = operation.items() if isinstance(operation, Mapping) else ()
    sent = {(str(key).lower(), str(encode(value)).strip().lower()) for key, value in items if value is not None}
    flags = {value for key, value in sent if key == "idempotent"}
    is_idempotent = bool(flags) and flags <= {"true", "1"}
    return bool(sent & {("effect", "write"), ("effect", "destructive")}) and not is_idempotent
