"""Parses a transcript in any supported format into one conversation."""

from escalations.transcripts.parser import parse_transcript
from escalations.transcripts.types import Call, Message, Part, Result, Text, Transcript

__all__ = ["Call", "Message", "Part", "Result", "Text", "Transcript", "parse_transcript"]
