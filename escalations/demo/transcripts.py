"""The simulated agents' transcripts, each in its own framework's format."""

import json
from typing import Any

from escalations.demo.jobs import Json

# What the model said, the tool that it called, the arguments, and the answer, if one came.
Step = tuple[str, str, Json, Any]


def openai_chat(system: str, request: str, steps: list[Step], closing: str = "") -> list[Json]:
    messages: list[Json] = [{"role": "system", "content": system}, {"role": "user", "content": request}]
    for number, (words, tool, arguments, answer) in enumerate(steps):
        function = {"name": tool, "arguments": json.dumps(arguments)}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": words or None, "tool_calls": [call]})
        if answer is not None:
            content = answer if isinstance(answer, str) else json.dumps(answer)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    return [*messages, {"role": "assistant", "content": closing}] if closing else messages


def anthropic(system: str, request: str, steps: list[Step], closing: str) -> Json:
    messages: list[Json] = [{"role": "user", "content": request}]
    for number, (words, tool, arguments, answer) in enumerate(steps):
        use = {"type": "tool_use", "id": f"toolu_{number}", "name": tool, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": answer}
        messages.append({"role": "assistant", "content": [{"type": "text", "text": words}, use]})
        messages.append({"role": "user", "content": [result]})
    return {"system": system, "messages": [*messages, {"role": "assistant", "content": closing}]}


def langchain(request: str, steps: list[Step], closing: str) -> list[Json]:
    messages: list[Json] = [{"type": "human", "content": request}]
    for number, (words, tool, arguments, answer) in enumerate(steps):
        call = {"id": f"call_{number}", "name": tool, "args": arguments}
        messages.append({"type": "ai", "content": words, "tool_calls": [call]})
        messages.append({"type": "tool", "tool_call_id": call["id"], "content": json.dumps(answer)})
    return [*messages, {"type": "ai", "content": closing}]
