"""Logs of actions and observations: OpenHands' events, and the steps of SWE-agent and other ReAct loops."""

from escalations.transcripts.formats.content import parse_content
from escalations.transcripts.types import Call, Json, Message, Result
from escalations.transcripts.values import as_object, first, get_str, make_message


def parse(entry: Json) -> Message | None:
    if "role" in entry or "step_id" in entry:
        return None
    action = get_str(entry, "action")
    if action and "args" in entry and "source" in entry:
        return _parse_event(entry, action)
    if not action and entry.keys() >= {"action", "observation", "thought"}:  # SWE-agent's step when it gives up.
        said = entry["thought"] or entry.get("response")
        return Message("assistant", [*parse_content(said), *parse_content(entry["observation"])])
    if action and "observation" in entry:
        arguments = first(entry, "action_input", "args")
        call = Call("action", action) if arguments is None else Call(action, arguments)
        call.result = Result(entry["observation"])
        return Message("assistant", [*parse_content(entry.get("thought")), call])
    if (kind := get_str(entry, "observation")) and "content" in entry:
        failed = kind == "error" or entry.get("success") is False
        return Message("tool", [Result(entry["content"], get_str(entry, "cause"), kind, failed)])
    return None


def _parse_event(entry: Json, action: str) -> Message:
    arguments = dict(as_object(entry["args"]))
    if action in ("message", "system", "finish"):
        speaker = "system" if action == "system" else get_str(entry, "source")
        return make_message(speaker, parse_content(arguments.get("content") or entry.get("message")))
    thought = parse_content(arguments.pop("thought", None))
    return make_message(get_str(entry, "source"), [*thought, Call(action, arguments, get_str(entry, "id"))])
