"""Code and commands, highlighted by Pygments."""

import re
import time
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from operator import itemgetter

from django.utils.safestring import SafeString, mark_safe
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, Operator, String, _TokenType

from escalations.rendering.text import fit, rest_note, wrappable_html

# Pygments' lexers, with the other names and file extensions that select them. Some of its other lexers can take
# minutes on a short hostile text, so a language is added here only after it has been timed on such texts.
_LANGUAGES = {
    "bash": "sh shell zsh console shell-session terminal env",
    "c": "h",
    "cpp": "c++ cc cxx hpp",
    "csharp": "cs c#",
    "css": "scss",
    "docker": "dockerfile",
    "go": "golang",
    "html": "htm vue svelte",
    "ini": "cfg conf",
    "java": "",
    "javascript": "js jsx mjs cjs node",
    "json": "jsonl jsonc",
    "kotlin": "kt kts",
    "make": "makefile mk",
    "php": "",
    "powershell": "ps1 pwsh",
    "python": "py pyi python3 ipython",
    "ruby": "rb",
    "rust": "rs",
    "sql": "postgresql postgres mysql sqlite",
    "swift": "",
    "toml": "",
    "typescript": "ts tsx",
    "xml": "svg",
    "yaml": "yml",
}
_LEXER_NAMES = {name: lexer for lexer, names in _LANGUAGES.items() for name in (lexer, *names.split())}
_CLASSES = (
    (Comment, "comment"),
    (String, "string"),
    (Number, "number"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Name.Tag, "keyword"),
    *((name, "name") for name in (Name.Function, Name.Class, Name.Builtin, Name.Decorator, Name.Variable)),
    (Name.Attribute, "name"),
)
# Lexers backtrack on long lines and long runs of white space, so lexing stops at the first of either.
_HARD_TO_LEX = re.compile(r"^.{600}|\s{100}", re.MULTILINE)
_MAX_LEXED = 12_000
_SECONDS_PER_CHARACTER = 10e-6  # About four times what ordinary code takes.
# The shell's lexer leaves programs and options as plain text.
_PROGRAM_OR_OPTION = re.compile(
    r"(?:\A|(?<!\\)\n|[;|&]) {0,40}(?P<name>[\w./][\w./-]*+)(?![=:])|\s(?P<keyword>--?\w[\w-]*)"
)


def find_language(name: str) -> str:
    """The language that a language's name or a file's name stands for. Empty if it isn't highlighted."""
    return _LEXER_NAMES.get(re.split(r"[./\\]", name[-200:].strip().lower())[-1], "")


def render_code(text: str, language: str = "", budget: int = 20_000, url: str = "") -> SafeString:
    """A monospaced block, highlighted if `language` names a known language or a file in one.

    What exceeds the budget is left out, with a link to `url`.
    """
    html, rest = fit(text.replace("\r\n", "\n"), budget, lambda head: code_html(head, language))
    return mark_safe(html + rest_note(rest, url))


def code_html(text: str, language: str) -> str:
    """A block with every character of the text."""
    return f'<pre class="code source-code"><code>{highlight(text, language)}</code></pre>'


def highlight(text: str, language: str) -> str:
    html = []
    for css_class, run in groupby(_classify(text, find_language(language)), key=itemgetter(0)):
        words = wrappable_html("".join(piece for _, piece in run))
        html.append(f'<span class="hl-{css_class}">{words}</span>' if css_class else words)
    return "".join(html)


def _classify(text: str, language: str) -> Iterator[tuple[str, str]]:
    """Split the text into pieces, each with its class. What there is no time to lex has none."""
    end = 0
    if language:
        hard = _HARD_TO_LEX.search(text, 0, _MAX_LEXED)
        head = text[: hard.start() if hard else _MAX_LEXED]
        words = _shell_words(head) if language == "bash" else {}
        tokens = _lexer(language).get_tokens_unprocessed(head + "\n")
        deadline = time.thread_time() + 0.005 + len(head) * _SECONDS_PER_CHARACTER
        for _, token_type, value in tokens:
            piece = value[: len(head) - end]
            if not text.startswith(piece, end) or time.thread_time() > deadline:
                break
            yield _css_class(token_type) or words.get(end, ""), piece
            end += len(piece)
    yield "", text[end:]


def _shell_words(text: str) -> dict[int, str]:
    return {word.start(kind): kind for word in _PROGRAM_OR_OPTION.finditer(text) if (kind := word.lastgroup)}


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, startinline=True)  # PHP needs no opening tag.


@cache
def _css_class(token_type: _TokenType) -> str:
    return next((name for parent, name in _CLASSES if parent in token_type.split()), "")
