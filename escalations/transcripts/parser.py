"""Turns a transcript's entries into one conversation."""

from typing import Any

from escalations.transcripts.entries import find_entries
from escalations.transcripts.messages import parse_entries
from escalations.transcripts.pairing import count_repeats, pair_results
from escalations.transcripts.spans.decoding import is_record
from escalations.transcripts.spans.replay import parse_spans
from escalations.transcripts.types import Message, Transcript


def parse_transcript(document: Any) -> Transcript:
    """Parse any JSON value. A message in an unknown format is kept, to be shown as JSON."""
    messages = _parse(find_entries(document))
    for number, message in enumerate(messages, 1):
        message.number = number
    paired = pair_results(messages)
    count_repeats(paired)
    return Transcript(paired, len(messages))


def _parse(entries: list[Any]) -> list[Message]:
    """Spans are parsed together, and take the place of the first of them."""
    spans = {index: entry for index, entry in enumerate(entries) if is_record(entry)}
    if not spans:
        return parse_entries(entries)
    messages = parse_entries([entry for index, entry in enumerate(entries) if index not in spans])
    start = min(spans)
    return [*messages[:start], *parse_spans(list(spans.values())), *messages[start:]]
