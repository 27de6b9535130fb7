"""An agent's Markdown as HTML, or as one plain line."""

import re
from collections.abc import Iterator

from django.utils.safestring import SafeString, mark_safe
from markdown_it.token import Token

from escalations.lib.pictures import extract_pictures, label_pictures
from escalations.lib.text import clip
from escalations.rendering.code import code_html
from escalations.rendering.diffs import is_diff, render_diff
from escalations.rendering.links import link_html, linkify
from escalations.rendering.markdown_parsing import parse_markdown
from escalations.rendering.pictures import pictures_html
from escalations.rendering.text import fit, rest_note, span, text_html
from escalations.viewer.sources import Source, text_url

_MAX_PARSED = 30_000
_MAX_LINE = 1_000
_PLAIN_TOKENS = ("paragraph_open", "paragraph_close", "inline", "text", "softbreak", "hardbreak")
_DIFF_LANGUAGES = ("diff", "patch", "udiff")
_MARKS = re.compile(r"[*`|\\\n]|\b_|\]\(|<http|~~|##|^\s*[-+#>]")
# What is left of headings, fences and tables in a text that was already put on one line, and of marks that were cut.
_STRAY_MARKS = re.compile(r"(?<!\S)(?:#{2,6}(?= )|```\w*|\|[ :]*-{3}[-:| ]*)|(?<!\S)\*\*(?=\w[^*]*…$)")
_SPACES = str.maketrans("\xa0\u2009\u202f", "   ")  # Ordinary in prose, so they get no marker.
_MAX_TITLE = 4_000
# A first line that is the start of a list, a table, a quotation, a fence or a diff, or is underlined.
_OPENS_BLOCK = re.compile(r"[-+*>] |\d+[.)] |\||```|~~~|diff |--- |@@|.*\n *[-=|:]{2}")


def render_markdown(text: str, source: Source | None = None, budget: int = 30_000) -> SafeString:
    """Render Markdown, with its source in a fold. Text without any Markdown stays as it is, apart from its links.

    `source` is the record that holds the text. With it, pictures are shown, and a text cut short links to the whole.
    """
    words, pictures = extract_pictures(text)
    html, rest = fit(words[:_MAX_PARSED], budget, _markdown_html) if words else ("", "")
    if rest := rest + words[_MAX_PARSED:]:
        html += rest_note(rest, text_url(source, text) if source else "")
    return mark_safe(html + pictures_html(pictures, source))


def has_markdown(text: str) -> bool:
    """Whether rendering would change the start of the text."""
    return _parse(text[:_MAX_PARSED]) is not None


def plain_line(text: str) -> str:
    """The start of a text on one line, without Markdown's marks or a picture's base64. It is not HTML."""
    text = label_pictures(text[: _MAX_LINE * 20])[:_MAX_LINE]
    words = text
    if _MARKS.search(text) and not is_diff(text):
        tokens = _parse(text)
        words = _STRAY_MARKS.sub("", "".join(_words(tokens)) if tokens else text)
    return " ".join(words.split()).removeprefix("· ") or text.strip()


def render_line(text: str) -> SafeString:
    """A short line for a heading, with its code, emphasis and links."""
    tokens = _parse(text) or []
    inline = [token.children or [] for token in tokens if token.type == "inline"]
    is_one_block = len(tokens) == 3 and len(inline) == 1
    return mark_safe(_inline_html(inline[0]) if is_one_block else linkify(text))


def split_heading(text: str) -> tuple[str, str]:
    """Return a title and the rest. If the first line can't stand alone, the rest is the whole text."""
    first, _, rest = text.strip().partition("\n")
    if len(first) > _MAX_TITLE or label_pictures(first) != first or (rest and _OPENS_BLOCK.match(text.strip())):
        return clip(plain_line(first) if first.strip("`~") else plain_line(text), 140), text
    return first.strip(), rest.strip("\r\n")


def _words(tokens: list[Token]) -> Iterator[str]:
    for token in tokens:
        if token.children:
            yield from _words(token.children)
        elif token.type == "list_item_open":
            yield f"{token.info}{token.markup} " if token.info else "· "
        else:
            yield token.content + " " * (token.block or token.tag == "br")


def _parse(text: str) -> list[Token] | None:
    """Return the tokens, unless the text is only paragraphs of plain words."""
    tokens = parse_markdown(text) or []
    every = (each for token in tokens for each in (token, *(token.children or ())))
    return tokens if any(token.type not in _PLAIN_TOKENS for token in every) else None


def _markdown_html(text: str) -> str:
    text = text.replace("\r\n", "\n")
    if (tokens := _parse(text)) is None:
        return f'<p class="prose">{linkify(text.translate(_SPACES))}</p>'
    source = f'<summary>Source</summary><pre class="code"><code>{text_html(text)}</code></pre>'
    html = "".join(map(_block_html, tokens))
    return f'<div class="markdown">{html}<details class="markdown-source">{source}</details></div>'


def _block_html(token: Token) -> str:
    match token.type:
        case "inline":
            return _inline_html(token.children or [])
        case "fence" | "code_block":
            return _fence_html(token.content.removesuffix("\n"), token.info.strip())
        case "heading_open" | "heading_close":  # A page's own headings go down to h3.
            return _tag(f"h{min(int(token.tag[1]) + 3, 6)}", token) + "\n"
        case "table_open":
            return '<div class="markdown-table" tabindex="0"><table>'
        case "table_close":
            return "</table></div>"
        case "th_open" | "td_open" if alignment := str(token.attrs.get("style", "")).partition(":")[2]:
            return f'<{token.tag} class="align-{alignment}">'  # The CSP forbids a style attribute.
        case "list_item_open" if token.info:
            return f'<li value="{int(token.info)}">'
        case "list_item_open" if token.markup == "+":  # The sign may mean "added".
            return '<li class="plus">'
    return "" if token.hidden else _tag(token.tag, token) + "\n" * (token.nesting < 0)


def _tag(name: str, token: Token) -> str:
    return f"</{name}>" if token.nesting < 0 else f"<{name}>"


def _fence_html(code: str, info: str) -> str:
    language = info.partition(" ")[0].lower()
    caption = f"<p>{span('muted small', info)}</p>" if info and not (info.isalnum() and len(info) <= 12) else ""
    if language in _DIFF_LANGUAGES or is_diff(code):
        # No limit here: the caller cuts the source until the whole fits.
        return caption + render_diff(code, budget=_MAX_PARSED * 100, language=language)
    return caption + code_html(code, language)


def _inline_html(tokens: list[Token], *, in_link: bool = False) -> str:
    html = []
    remaining = iter(tokens)
    for token in remaining:
        if token.type == "link_open" and not in_link:
            words = list(_until_link_close(remaining))
            html.append(_link_html(token, "href", words))
        elif token.type == "image":
            words = [Token("text", "", 0, content="Image: " if token.children else "Image"), *(token.children or ())]
            html.append(_inline_html(words, in_link=True) if in_link else _link_html(token, "src", words))
        elif token.type in ("text", "text_special", "code_inline"):
            content = token.content if token.type == "code_inline" else token.content.translate(_SPACES)
            text = text_html(content) if in_link else linkify(content)
            html.append(f"<code>{text}</code>" if token.type == "code_inline" else text)
        elif token.tag != "a":
            html.append(_tag(token.tag, token) + "\n" * (token.tag == "br"))
    return "".join(html)


def _until_link_close(tokens: Iterator[Token]) -> Iterator[Token]:
    depth = 1  # A link's words may hold an autolink.
    for token in tokens:
        if token.tag == "a" and not (depth := depth + token.nesting):
            return
        yield token


def _link_html(token: Token, attribute: str, words: list[Token]) -> str:
    url = str(token.attrs[attribute])
    is_bare = [word.content for word in words] in ([], [url])
    html = link_html(_inline_html(words, in_link=True) or text_html(url), url, is_bare=is_bare)
    return f"{html} {span('muted', f'“{title}”')}" if (title := token.attrs.get("title")) else html
