"""Validate the names of queues, agents and users."""

import re
import unicodedata

from escalations.lib.exceptions import Invalid

MAX_LENGTH = 100


def clean_name(name: str, pointer: str = "/name") -> str:
    name = name.strip()
    if not name:
        raise Invalid.at(pointer, "A name is needed.")
    if len(name) > MAX_LENGTH:
        raise Invalid.at(pointer, f"A name can have up to {MAX_LENGTH} characters.")
    if not name.isprintable():
        raise Invalid.at(pointer, "A name can't hold line breaks or other characters that don't print.")
    return name


def comparable_name(name: str) -> str:
    """Drop what people overlook in a name: letter case, accents, spaces and punctuation."""
    letters = unicodedata.normalize("NFKD", name).casefold()
    return "".join(filter(str.isalnum, letters)) or name


def clean_queue_name(name: str) -> str:
    name = clean_name(name)
    if "/" in name or name in (".", ".."):
        raise Invalid.at("/name", "A queue's name is part of its pages' addresses: it can't hold “/” or be only dots.")
    return name


def clean_user_name(name: str) -> str:
    name = clean_name(unicodedata.normalize("NFKC", name), "/username")  # As the login form does.
    if not re.fullmatch(r"[\w.@+-]+", name):
        raise Invalid.at("/username", "A user name can hold letters, digits and . @ + - _ but no spaces.")
    return name
