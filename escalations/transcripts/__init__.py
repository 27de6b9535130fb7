"""Parses a transcript in any supported format into one conversation."""

from escalations.transcripts.parser import read_transcript
from escalations.transcripts.types import Call, Message, Part, Result, Text, Transcript

__all__ = ["Call", "Message", "Part", "Result", "Text", "Transcript", "read_transcript"]
