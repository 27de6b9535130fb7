"""Logs of actions and observations: OpenHands' events, and the steps of SWE-agent and other ReAct loops."""

from escalations.transcripts.formats.content import read_content
from escalations.transcripts.types import Call, Json, Message, Result
from escalations.transcripts.values import as_object, first, spoken_by, word


def read(entry: Json) -> Message | None:
    if "role" in entry or "step_id" in entry:
        return None
    action = word(entry, "action")
    if action and "args" in entry and "source" in entry:
        return _read_event(entry, action)
    if action and "observation" in entry:
        arguments = first(entry, "action_input", "args")
        call = Call("action", action) if arguments is None else Call(action, arguments)
        call.result = Result(entry["observation"])
        return Message("assistant", [*read_content(entry.get("thought")), call])
    if (kind := word(entry, "observation")) and "content" in entry:
        failed = kind == "error" or entry.get("success") is False
        return Message("tool", [Result(entry["content"], word(entry, "cause"), kind, failed)])
    return None


def _read_event(entry: Json, action: str) -> Message:
    arguments = dict(as_object(entry["args"]))
    if action in ("message", "system", "finish"):
        speaker = "system" if action == "system" else word(entry, "source")
        return spoken_by(speaker, read_content(arguments.get("content") or entry.get("message")))
    thought = read_content(arguments.pop("thought", None))
    return spoken_by(word(entry, "source"), [*thought, Call(action, arguments, word(entry, "id"))])
