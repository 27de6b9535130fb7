"""A Markdown parser for text that may not be Markdown: it hides nothing, and leaves names, sums and paths alone."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, escape
from markdown_it.token import Token

from escalations.rendering.links import link_host

_MAX_NESTING = 12
_ESCAPABLE = tuple("*_`[]#|~<>$")
_WINDOWS_PATH = re.compile(r"(?:\b[A-Za-z]:|\\\\\w|%\w+%|\.|\w\\[A-Za-z0-9][\w.-]*)(?:\\[^\\\n]*)*?\Z")
_JOINED_BEFORE = re.compile(r"[A-Za-z0-9/\\=]\Z|\w\.\Z", re.ASCII)
_JOINED_AFTER = re.compile(r"\.?\w|[/\\]", re.ASCII)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(link_host(url))

    def normalizeLinkText(self, link: str) -> str:
        return link


def parse_markdown(text: str) -> list[Token] | None:
    """Return the tokens, or None if the text is nested so deeply that the parser would drop some of it."""
    tokens = _PARSER.parse(text)
    return None if any(token.level >= _MAX_NESTING - 1 for token in tokens) else tokens


def _escape(state: StateInline, silent: bool) -> bool:
    """Drop a backslash only before one of Markdown's own marks, and never in a Windows path."""
    if not (state.src[state.pos] == "\\" and state.src.startswith(_ESCAPABLE, state.pos + 1)):
        return False
    word = state.src[max(0, state.pos - 200) : state.pos].rpartition(" ")[2]
    return not _WINDOWS_PATH.search(word) and escape(state, silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keep the cells beyond the header's last column, which Markdown drops, in each row's last cell."""
    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    cells: list[str] = []
    for index, token in enumerate(state.tokens[first:], start=first):
        if token.type == "tr_open" and token.map:
            cells = escapedSplit(getLine(state, token.map[0]).strip().removeprefix("|").removesuffix("|"))
        elif token.type == "inline":
            cells = cells[1:]
        elif token.type == "tr_close" and cells:
            state.tokens[index - 2].content += " |" + "|".join(cells)
    return True


def _keep_literal_marks(state: StateCore) -> None:
    """Undo the emphasis in `__init__.py`, `2*3*4` and `src/*.py, lib/*.py`."""
    for block in state.tokens:
        tokens = [token for token in block.children or () if token.type != "text" or token.content]
        opened = []
        for index, token in enumerate(tokens):
            if token.type in ("em_open", "strong_open"):
                opened.append(index)
            elif token.type in ("em_close", "strong_close") and _is_literal(tokens, start := opened.pop(), index):
                for mark in (tokens[start], token):
                    mark.type = "text"
                    mark.content = mark.markup
                    mark.nesting = 0


def _is_literal(tokens: list[Token], start: int, end: int) -> bool:
    def text_at(index: int) -> str:
        return tokens[index].content if 0 <= index < len(tokens) and tokens[index].type == "text" else ""

    is_dunder = tokens[start].markup == "__" and end == start + 2 and text_at(start + 1).isidentifier()
    is_joined_before = bool(_JOINED_BEFORE.search(text_at(start - 1)[-2:]))
    is_joined_after = bool(_JOINED_AFTER.match(text_at(end + 1)))
    if tokens[start].markup == "**":  # As in `**staging**/prod`. In `2**3**4`, both ends are joined.
        return is_joined_before and is_joined_after
    return is_dunder or is_joined_before or is_joined_after


_PARSER = _Parser("commonmark", {"html": False, "maxNesting": _MAX_NESTING})
# A reference's definition would vanish from the page, and an entity could spell an invisible character.
_PARSER.enable(["table", "strikethrough"]).disable(["reference", "entity"])
_PARSER.inline.ruler.at("escape", _escape)
_PARSER.block.ruler.at("table", _table, {"alt": ["paragraph"]})
_PARSER.core.ruler.before("text_join", "literal_marks", _keep_literal_marks)
