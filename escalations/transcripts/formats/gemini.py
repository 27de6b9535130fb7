"""Gemini's parts, in camel case from the REST API and in snake case from the SDK."""

from escalations.transcripts.formats.media import parse_file
from escalations.transcripts.types import Call, Json, Part, Result, Text
from escalations.transcripts.values import as_object, first, get_str


def parse_block(block: Json) -> Part | None:
    if "type" in block:
        return None
    if call := as_object(first(block, "functionCall", "function_call")):
        return Call(get_str(call, "name"), call.get("args"), get_str(call, "id"))
    if answer := as_object(first(block, "functionResponse", "function_response")):
        return Result(answer.get("response"), get_str(answer, "id"), get_str(answer, "name"))
    if code := as_object(first(block, "executableCode", "executable_code")):
        return Call("code_execution", code.get("code"))
    if run := as_object(first(block, "codeExecutionResult", "code_execution_result")):
        return Result(
            run.get("output"), name="code_execution", failed=get_str(run, "outcome") not in ("", "OUTCOME_OK")
        )
    if file := as_object(first(block, "inlineData", "inline_data", "fileData", "file_data")):
        return parse_file("file", file)
    if "block_type" not in block and isinstance(text := block.get("text"), str):
        return Text(text, "thinking" if block.get("thought") else "text")
    return None
