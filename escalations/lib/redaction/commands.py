"""Masks a document for an approver, who must see any shell command that a mask would hide."""

import re
from typing import Any

from escalations.lib import shell
from escalations.lib.json.codec import canonical

from .text import MASK, redact_text, secret_spans
from .values import redact

_SHELL_CHARACTER = re.compile(r"""[\s;&|<>$(){}\[\]\\'"*?!#~]""")
_SCHEME = re.compile(r"\A(?:bearer|basic|token) ", re.IGNORECASE)
_OPERATOR = re.compile(r"[;&|<>\n\r]")
# A PEM, OpenSSH or PGP key: headers, full lines of base64, then perhaps a short line and a checksum.
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]{1,40}+-----\s++"
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment): [\w ,.-]++\s++)*+"
    r"(?:[A-Za-z0-9+/=]{64,76}+\s++)++"
    r"(?:(?:[A-Za-z0-9+/=]{4})++\s++)?(?:=[A-Za-z0-9+/]{4}\s++)?"
    r"-----END [A-Z0-9 ]{1,40}+-----"
)


class CommandView:
    """`shown` is `redact(original)`, except that `x9$(id)z` becomes `[REDACTED]$(id)[REDACTED]`."""

    def __init__(self, original: Any) -> None:
        self.mask_count = 0
        self.commands: list[str] = []
        self.has_shell_characters = False  # In the parts that stay masked.
        self.suspect_lengths: list[int] = []  # Of the masked values that could hide a whole command.
        self._expansions: set[str] = set()
        self._masked = redact(original)
        self.shown = self._show(original, self._masked)

    def collapse(self, edited: Any) -> Any:
        """Turn an edit of `shown` into an edit of `redact(original)`, whose secrets can be restored."""
        return self._collapse(edited, self.shown, self._masked) if self.commands else edited

    def _show(self, original: Any, masked: Any) -> Any:
        if original == masked:
            return masked
        if isinstance(masked, list):
            return [self._show(*pair) for pair in zip(original, masked, strict=True)]
        if isinstance(masked, dict):
            return self._show_object(original, masked)
        text = str(original)
        return self._show_text(text, [(0, len(text))] if masked == MASK else secret_spans(text))

    def _show_object(self, original: dict[str, Any], masked: dict[str, Any]) -> dict[str, Any]:
        shown = {}
        for (key, item), (masked_key, masked_item) in zip(original.items(), masked.items(), strict=True):
            name = masked_key
            if key != masked_key:
                number = masked_key.removesuffix(redact_text(key))  # Keys that are alike once masked are numbered.
                name = number + self._show_text(key, secret_spans(key))
                while name != masked_key and (name in masked or name in shown):
                    name = f"(2) {name}"
            shown[name] = self._show(item, masked_item)
        return shown

    def _show_text(self, text: str, secrets: list[shell.Span]) -> str:
        pieces = []
        position = 0
        for (start, end), commands in zip(secrets, shell.substitutions(text, secrets), strict=True):
            pieces += [text[position:start], self._show_secret(text, start, end, commands)]
            position = end
        return "".join(pieces) + text[position:]

    def _show_secret(self, text: str, start: int, end: int, commands: list[shell.Span]) -> str:
        """The result starts with a mask even if the secret starts with a command, so that `collapse` can find it."""
        self.mask_count += 1
        pieces = []
        hidden = []
        for command_start, command_end in commands:
            hidden.append(text[start:command_start])
            self.commands.append(text[command_start:command_end])
            pieces += [MASK, self.commands[-1]]
            start = command_end
        if start < end:
            hidden.append(text[start:end])
            pieces.append(MASK)
        shown = "".join(pieces)
        self._inspect("".join(hidden))
        if commands:
            self._expansions.add(shown)
        return shown

    def _inspect(self, hidden: str) -> None:
        if _SHELL_CHARACTER.search(_SCHEME.sub("", hidden)):
            self.has_shell_characters = True
        if _OPERATOR.search(_KEY_BLOCK.sub("", hidden).rstrip()):
            self.suspect_lengths.append(len(hidden))

    def _collapse(self, edited: Any, shown: Any, masked: Any) -> Any:
        if isinstance(edited, dict):
            sources = dict(zip(shown, masked.items(), strict=True)) if isinstance(shown, dict) else {}
            collapsed = {}
            for key, item in edited.items():
                masked_key, masked_item = sources.get(key, (key, None))
                collapsed[masked_key] = self._collapse(item, shown[key] if key in sources else None, masked_item)
            return collapsed
        if isinstance(edited, list) and MASK in canonical(edited):
            pairs = dict(enumerate(zip(shown, masked, strict=True))) if isinstance(shown, list) else {}
            return [self._collapse(item, *pairs.get(index, (None, None))) for index, item in enumerate(edited)]
        if not isinstance(edited, str) or MASK not in edited:
            return edited
        if edited == shown:
            return masked
        for expansion in sorted(self._expansions, key=len, reverse=True):
            edited = edited.replace(expansion, MASK)
        return edited


def shows_every_command(edited: Any, restored: Any) -> bool:
    """Whether restoring the secrets in an edit of `CommandView.shown` left exactly the commands that it showed."""
    if edited == restored:
        return True
    if isinstance(edited, dict):
        # A masked key may be numbered, and can't be edited, so only the values are compared.
        return shows_every_command(list(edited.values()), list(restored.values()))
    if isinstance(edited, list):
        return len(edited) == len(restored) and all(map(shows_every_command, edited, restored))
    if not (isinstance(edited, str) and isinstance(restored, str)):
        return True
    position = 0
    for piece in edited.split(MASK):
        position = restored.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return shell.count_openings(edited) == shell.count_openings(restored)
