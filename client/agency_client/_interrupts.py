"""The shapes of LangGraph's interrupts: what each asks, and how it wants its answer."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ._adapting import answer_text, was_edited
from ._exceptions import Aborted
from ._types import Decision, Json

INBOX_FLAGS = {"approve": "allow_accept", "edit": "allow_edit", "reject": "allow_ignore", "respond": "allow_respond"}


@dataclass(frozen=True)
class Review:
    """One tool call that waits for a person. `allowed` holds LangChain's names for the decisions."""

    name: str
    args: Any
    description: str | None
    allowed: Collection[str]

    @property
    def limits(self) -> Json:
        can = {"resubmit": "approve" in self.allowed or "edit" in self.allowed, "resolve": "respond" in self.allowed}
        actions = [action for action, possible in can.items() if possible]
        return {"allowed_actions": [*actions, "abort"], "editable": "edit" in self.allowed}

    def response(self, decision: Decision) -> Json:
        if decision.action == "resolve":
            return {"type": "respond", "message": answer_text(decision)}
        if decision.action == "abort":
            if "reject" not in self.allowed:
                raise Aborted(decision)  # The graph has no way to refuse this call, so the run ends.
            return {"type": "reject", "message": decision.message or ""}
        if "approve" in self.allowed and not was_edited(decision, self.args):
            return {"type": "approve"}
        return {"type": "edit", "edited_action": {"name": self.name, "args": decision.args}}


Shape = tuple[list[Review], Callable[[list[Json]], Any]]


def read(value: Any, schema: Any) -> Shape | None:
    """The calls to review, and a function from their responses to the resume value. None for any other interrupt."""
    if isinstance(value, Mapping) and {"action_requests", "review_configs"} <= value.keys():
        return _batched(value), lambda responses: {"decisions": responses}
    if isinstance(value, Mapping) and value.get("type") == "tool_approval":
        allowed = set(_decision_types(schema)) or {"approve", "reject"}
        return [Review(value["name"], value["args"], value.get("description"), allowed)], lambda responses: responses[0]
    requests = value if isinstance(value, list | tuple) else [value]
    if requests and all(isinstance(item, Mapping) and {"action_request", "config"} <= item.keys() for item in requests):
        return [_inbox(item) for item in requests], lambda responses: [_inbox_response(item) for item in responses]
    return None


def _batched(value: Mapping[str, Any]) -> list[Review]:
    requests, configs = value["action_requests"], value["review_configs"]
    if [request["name"] for request in requests] != [config["action_name"] for config in configs]:
        by_name = {config["action_name"]: config for config in configs}
        configs = [by_name[request["name"]] for request in requests]
    return [
        Review(request["name"], request["args"], request.get("description"), config["allowed_decisions"])
        for request, config in zip(requests, configs, strict=True)
    ]


def _decision_types(schema: Any) -> Iterator[str]:
    """A per-call interrupt names its decisions only in its schema: one object, or a union tagged by `type`."""
    if isinstance(schema, Mapping):
        yield from schema.get("discriminator", {}).get("mapping", ())
        if only := schema.get("properties", {}).get("type", {}).get("const"):
            yield only


def _inbox(item: Mapping[str, Any]) -> Review:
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
