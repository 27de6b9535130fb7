import base64

from escalations.transcripts import Call, Result, parse_transcript
from escalations.transcripts.text import format_value

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(40)).decode()


def read(document):
    """Return a line for each part that a page shows unfolded."""
    return [
        f"{message.role}{f' ({message.name})' if message.name else ''}: {describe(part)}".replace("\n", " / ")
        for message in parse_transcript(document).messages
        for part in message.parts
        if getattr(part, "kind", "") != "bookkeeping"
    ]


def folded(document):
    return [part.label for part in parts(document) if getattr(part, "kind", "") == "bookkeeping"]


def parts(document):
    return [part for message in parse_transcript(document).messages for part in message.parts]


def describe(part):
    if isinstance(part, Call):
        approval = " ".join(filter(None, (part.approval, part.approval_reason)))
        call = f"{part.name}({format_value(part.arguments)}){f' [{approval}]' if approval else ''}"
        return f"{call} -> {describe(part.result)}" if part.result else call
    if isinstance(part, Result):
        return ("FAILED " if part.failed else "") + format_value(part.content)
    if part.kind == "json":
        return "<json>"
    kind = "" if part.kind == "text" else f"<{' '.join(filter(None, (part.kind, part.label)))}> "
    return (kind + format_value(part.content)).rstrip()
