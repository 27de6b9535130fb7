"""Parse LangGraph's tool approval interrupts, and build the response that each format expects."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ._adapting import resolved_text, was_edited
from ._exceptions import Aborted
from ._types import Decision, Json

INBOX_FLAGS = {"approve": "allow_accept", "edit": "allow_edit", "reject": "allow_ignore", "respond": "allow_respond"}


@dataclass(frozen=True)
class Review:
    """A tool call that needs a person's approval. `allowed` holds LangChain's names for the allowed decisions."""

    name: str
    args: Any
    description: str | None
    allowed: Collection[str]

    @property
    def decision_limits(self) -> Json:
        """The report fields that limit the operator to the decisions that the graph accepts."""
        available = {
            "resubmit": "approve" in self.allowed or "edit" in self.allowed,
            "resolve": "respond" in self.allowed,
        }
        actions = [action for action, possible in available.items() if possible]
        return {"allowed_actions": [*actions, "abort"], "editable": "edit" in self.allowed}

    def response(self, decision: Decision) -> Json:
        """Convert a decision to LangChain's format."""
        if decision.action == "resolve":
            return {"type": "respond", "message": resolved_text(decision)}
        if decision.action == "abort":
            if "reject" not in self.allowed:
                raise Aborted(decision)  # The graph doesn't accept a rejection of this call, so end the run.
            return {"type": "reject", "message": decision.message or ""}
        if "approve" in self.allowed and not was_edited(decision, self.args):
            return {"type": "approve"}
        return {"type": "edit", "edited_action": {"name": self.name, "args": decision.args}}


ParsedInterrupt = tuple[list[Review], Callable[[list[Json]], Any]]


def parse(value: Any, schema: Any) -> ParsedInterrupt | None:
    """Return the calls to review, and a function that combines their responses into the resume value.

    Return None if the interrupt isn't a tool approval.
    """
    if isinstance(value, Mapping) and {"action_requests", "review_configs"} <= value.keys():
        return _batched_reviews(value), lambda responses: {"decisions": responses}
    if isinstance(value, Mapping) and value.get("type") == "tool_approval":
        allowed = set(_decision_types(schema)) or {"approve", "reject"}
        return [Review(value["name"], value["args"], value.get("description"), allowed)], lambda responses: responses[0]
    requests = value if isinstance(value, list | tuple) else [value]
    if requests and all(isinstance(item, Mapping) and {"action_request", "config"} <= item.keys() for item in requests):
        return [_inbox_review(item) for item in requests], lambda responses: [
            _inbox_response(item) for item in responses
        ]
    return None


def _batched_reviews(value: Mapping[str, Any]) -> list[Review]:
    requests, configs = value["action_requests"], value["review_configs"]
    if [request["name"] for request in requests] != [config["action_name"] for config in configs]:
        by_name = {config["action_name"]: config for config in configs}
        configs = [by_name[request["name"]] for request in requests]
    return [
        Review(request["name"], request["args"], request.get("description"), config["allowed_decisions"])
        for request, config in zip(requests, configs, strict=True)
    ]


def _decision_types(schema: Any) -> Iterator[str]:
    """Yield the decisions allowed by a per-call interrupt's schema: one object, or a union tagged by `type`."""
    if isinstance(schema, Mapping):
        yield from schema.get("discriminator", {}).get("mapping", ())
        if single_type := schema.get("properties", {}).get("type", {}).get("const"):
            yield single_type


def _inbox_review(item: Mapping[str, Any]) -> Review:
    request = item["action_request"]
    allowed = {decision for decision, flag in INBOX_FLAGS.items() if item["config"].get(flag)}
    return Review(request["action"], request.get("args"), item.get("description"), allowed)


def _inbox_response(response: Json) -> Json:
    match response:
        case {"type": "edit", "edited_action": call}:
            return {"type": "edit", "args": {"action": call["name"], "args": call["args"]}}
        case {"type": "respond", "message": message}:
            return {"type": "response", "args": message}
    return {"type": "accept" if response["type"] == "approve" else "ignore", "args": None}
