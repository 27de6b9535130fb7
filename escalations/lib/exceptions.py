"""Errors that the API, the pages and the commands can all display."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class InputError:
    pointer: str
    """The invalid value, as a JSON pointer; empty for the whole input."""
    detail: str


class Invalid(Exception):
    """Input that can't be used. Nothing has changed."""

    def __init__(self, *errors: InputError) -> None:
        super().__init__(" ".join(error.detail for error in errors))
        self.errors = errors

    @classmethod
    def at(cls, pointer: str, detail: str) -> "Invalid":
        return cls(InputError(pointer, detail))


class InvalidJSON(Exception):
    """Text that isn't JSON."""


class Busy(Exception):
    """There is no room for this work just now. Nothing has changed, and the same request can be sent again."""

    retry_after = 2

    def __init__(self, message: str, *, by_caller: bool = False) -> None:
        super().__init__(message)
        self.status = 429 if by_caller else 503


def pointer_to(parent: str, key: str | int) -> str:
    return f"{parent}/{str(key).replace('~', '~0').replace('/', '~1')}"
