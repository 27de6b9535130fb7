"""An agent's Markdown as HTML, or as one plain line."""

from collections.abc import Iterator

from django.utils.safestring import SafeString, mark_safe
from markdown_it.token import Token

from escalations.lib.pictures import extract_pictures, label_pictures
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
_MARKS = frozenset("*_`#[<>|~\\-+=")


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
    tokens = None if _MARKS.isdisjoint(text) or is_diff(text) else _parse(text)
    return " ".join(("".join(_words(tokens)) if tokens else text).split()) or text.strip()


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
        return f'<div class="prose">{linkify(text)}</div>'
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
            text = text_html(token.content) if in_link else linkify(token.content)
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
