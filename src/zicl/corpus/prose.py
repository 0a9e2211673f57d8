"""The documents of a plain text or Markdown file, as a stream."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice

from markdown_it import MarkdownIt
from markdown_it.token import Token

from zicl.tables.text_file import TextFile

MARKDOWN_SUFFIXES = (".md", ".markdown")
# A longer paragraph is divided at a line's end, so that memory stays bounded.
MAX_PARAGRAPH = 100_000
MAX_FRONT_MATTER_LINES = 200
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def read_prose(file: TextFile, markdown: bool) -> Iterator[str]:
    """Yield the paragraphs, or the lines if no blank line divides the file.

    Markdown loses its front matter, code blocks and markup.
    """

    def lines() -> Iterator[str]:
        stripped = (line.strip() for line in file.lines())
        return _without_code(_without_front_matter(stripped)) if markdown else stripped

    runs = (None for has_text, _ in groupby(lines(), key=bool) if has_text)
    is_divided = len(list(islice(runs, 2))) == 2
    for paragraph in _paragraphs(lines()) if is_divided else ([line] for line in lines()):
        if text := _without_markup(paragraph) if markdown else " ".join(paragraph):
            yield text


def _paragraphs(lines: Iterable[str]) -> Iterator[list[str]]:
    paragraph: list[str] = []
    length = 0
    for line in chain(lines, [""]):
        if paragraph and (not line or length > MAX_PARAGRAPH):
            yield paragraph
            paragraph, length = [], 0
        if line:
            paragraph.append(line)
            length += len(line)


def _without_front_matter(lines: Iterator[str]) -> Iterator[str]:
    head = list(islice(lines, MAX_FRONT_MATTER_LINES))
    if head[:1] == ["---"] and "---" in head[1:]:
        head = head[head.index("---", 1) + 1 :]
    return chain(head, lines)


def _without_code(lines: Iterable[str]) -> Iterator[str]:
    fence = ""
    for line in lines:
        if fence:
            if line.startswith(fence) and not line.strip(fence[0]):
                fence = ""
        elif opening := _FENCE.match(line):
            fence = opening[0]
            yield ""
        else:
            yield line


def _without_markup(paragraph: list[str]) -> str:
    """A blank line sets each heading, list item and cell apart, so that it ends a sentence."""
    parts = (token.children for token in _PARSER.parse("\n".join(paragraph)) if token.children)
    return "\n\n".join("".join(map(_words, part)) for part in parts).strip()


def _words(token: Token) -> str:
    if token.type in ("softbreak", "hardbreak"):
        return " "
    return token.content if token.type in ("text", "code_inline") else ""
