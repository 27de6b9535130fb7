"""An MCP server that lets any agent ask a person.

Some MCP clients time out a tool call after 5 seconds, so one tool creates the escalation and another polls for the
decision with a short wait.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, ConfigDict, Field

from ._adapting import resolved_value
from ._agency import AsyncAgency
from ._escalation import AsyncEscalation
from ._exceptions import AgencyError, Unreachable, WaitTimeout, Withdrawn
from ._json import encode
from ._types import Decision, Json, Severity

MAX_WAIT_SECONDS = 50
INSTRUCTIONS = (
    "Reach a person when you are stuck, unsure, or about to do something risky. Call ask_person or request_approval "
    "once, then call check_answer with the id until the state is no longer open. People may take minutes or hours."
)

Task = Annotated[str, Field(description="What you are working on, in a sentence or two.")]
EscalationId = Annotated[str, Field(description="The id that ask_person or request_approval returned.")]


class Attachment(BaseModel):
    """A text for the person to read, such as a diff or a log."""

    # A model must never be able to name a file for this process to read.
    model_config = ConfigDict(extra="forbid")

    name: str = Field(description="A file name, such as change.diff or test.log.")
    text: str = Field(description="The content itself. No file is read.")


class Link(BaseModel):
    title: str = ""
    url: str


Attachments = Annotated[list[Attachment] | None, Field(description="What the person needs to see in order to decide.")]
Links = Annotated[list[Link | str] | None, Field(description="Web pages, such as the pull request or the CI run.")]


class Tools:
    """The MCP tools. Their docstrings and argument descriptions are sent to the model."""

    def __init__(self, agency: AsyncAgency) -> None:
        self.agency = agency
        self.task_id = f"mcp-{uuid.uuid4().hex[:16]}"  # Lets a repeated call find the first call's escalation.

    async def ask_person(
        self,
        question: Annotated[str, Field(description="The question, with all that is needed to answer it.")],
        task: Task = "",
        choices: Annotated[list[str] | None, Field(description="The possible answers, if they are few.")] = None,
        severity: Severity = "normal",
        attachments: Attachments = None,
        links: Links = None,
    ) -> Json:
        """Ask a person a question. Returns an id at once; get the answer with check_answer."""
        schema = {"type": "string", "enum": choices} if choices else None
        with _as_tool_error():
            escalation = await self.agency.ask(
                question,
                brief=task or None,
                task_id=self.task_id,
                severity=severity,
                result_schema=schema,
                attachments=encode(attachments),
                links=links,
            )
        return _escalation_result(escalation)

    async def request_approval(
        self,
        name: Annotated[str, Field(description="The tool or action that needs approval.")],
        args: Annotated[Json | None, Field(description="Its exact arguments.")] = None,
        reason: Annotated[str, Field(description="Why you want to do it.")] = "",
        task: Task = "",
        severity: Severity = "normal",
        attachments: Attachments = None,
        links: Links = None,
        approvers: Annotated[
            list[str] | None, Field(description="User names, only if you were told who must approve.")
        ] = None,
        approvals_required: Annotated[
            int | None, Field(description="How many people must approve. One by default.")
        ] = None,
    ) -> Json:
        """Ask a person to approve an action. Returns an id at once; don't act until check_answer says approved."""
        with _as_tool_error():
            escalation = await self.agency.request_approval(
                name,
                args,
                question=reason,
                approvers=approvers or None,  # Models fill optional lists with [].
                approvals_required=approvals_required,
                brief=task or None,
                task_id=self.task_id,
                severity=severity,
                attachments=encode(attachments),
                links=links,
            )
        return _escalation_result(escalation)

    async def check_answer(
        self,
        id: EscalationId,
        wait_seconds: Annotated[float, Field(description=f"How long to wait for it, at most {MAX_WAIT_SECONDS}.")] = 3,
    ) -> Json:
        """Check whether a person has answered. While the state is open, call this again; don't ask again."""
        with _as_tool_error():
            try:
                decision = await self.agency._async_core.wait(id, None, min(max(wait_seconds, 0), MAX_WAIT_SECONDS))
            except WaitTimeout as timeout:
                if isinstance(timeout.__cause__, Unreachable):
                    raise
                return {"id": id, "state": "open", "next": "Nobody has answered yet. Call check_answer again."}
            except Withdrawn:
                return {"id": id, "state": "withdrawn"}
        return {"id": id, "state": "decided", **_decision_result(decision), "message": decision.message}

    async def withdraw(self, id: EscalationId) -> Json:
        """Take back a question or a request that no longer needs an answer."""
        with _as_tool_error():
            await self.agency._async_core.withdraw(id)
        return {"id": id, "state": "withdrawn"}


def build_server(agency: AsyncAgency) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer("agency", instructions=INSTRUCTIONS, log_level="WARNING")
    tools = Tools(agency)
    for tool in (tools.ask_person, tools.request_approval, tools.check_answer, tools.withdraw):
        server.add_tool(tool)
    return server


def _escalation_result(escalation: AsyncEscalation) -> Json:
    result = {"id": escalation.id, "state": escalation.state, "url": escalation.url, "next": "Call check_answer."}
    return {**result, "warnings": list(escalation.warnings)} if escalation.warnings else result


def _decision_result(decision: Decision) -> Json:
    follow = " Follow the message." if decision.message else ""
    if decision.approved:
        return {"outcome": "approved", "args": decision.args, "next": f"Go ahead, with exactly these args.{follow}"}
    if decision.action == "resolve":
        return {
            "outcome": "answered",
            "answer": resolved_value(decision),
            "next": f"Use this answer in place of any action.{follow}",
        }
    return {"outcome": "rejected", "next": "Don't go ahead. Follow the message."}


@contextmanager
def _as_tool_error() -> Iterator[None]:
    """Re-raise client errors as `ToolError`, the only exception whose message the model sees."""
    try:
        yield
    except (AgencyError, ValueError) as error:
        raise ToolError(str(error)) from error
