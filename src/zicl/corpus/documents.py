"""From files and folders of raw text to documents, and from a document to its sentences."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import sentencex

from zicl.errors import ZiclError
from zicl.tables import Table, open_table, row_text
from zicl.tables.table import READERS
from zicl.tables.text_file import TextFile

PROSE_SUFFIXES = (".txt", ".md")
SUFFIXES = sorted({*PROSE_SUFFIXES, *READERS})


def read_documents(paths: Sequence[Path]) -> Iterator[str]:
    """Yield the documents in files and folders.

    A table's documents are its rows. Those of a .txt or .md file are its paragraphs, or its lines
    if no blank line divides it. A folder is read recursively in order of name, leaving out hidden
    files and folders, and files of other kinds.
    """
    return (text for _, text in read_sourced_documents(paths))


def read_sourced_documents(paths: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """Yield (file, document) pairs, as `read_documents` finds them."""
    for path in paths:
        if not path.exists():
            raise ZiclError(f"The corpus {path} does not exist; check the path.")
    for path in paths:
        has_text = False
        for file in _files_in(path) if path.is_dir() else [path]:
            for text in _documents_in(file):
                has_text = True
                yield str(file), text
        if not has_text:
            raise ZiclError(
                f"The corpus {path} has no text; give files saved as one of {', '.join(SUFFIXES)}."
            )


def split_sentences(document: str) -> list[str]:
    """Return the sentences, each on one line, without the pieces that have no letter or digit."""
    # sentencex refuses half an emoji, which JSON can hold.
    document = document.encode("utf-8", "replace").decode("utf-8")
    # The corpus's language is unknown; the English rules know other scripts' full stops too.
    pieces = sentencex.segment("en", document)
    return [" ".join(piece.split()) for piece in pieces if any(map(str.isalnum, piece))]


def _files_in(folder: Path) -> list[Path]:
    files = (
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
        and file.is_file()
        and file.stat().st_size > 0
    )
    # Windows sorts paths without regard to case; their parts sort alike everywhere.
    return sorted(files, key=lambda file: file.parts)


def _documents_in(file: Path) -> Iterator[str]:
    if file.suffix.lower() in PROSE_SUFFIXES:
        yield from _paragraphs_or_lines(file)
        return
    with open_table(file) as table:
        columns = _text_columns(table)
        yield from filter(None, (row_text(row, columns) for row in table.rows()))


def _paragraphs_or_lines(file: Path) -> list[str]:
    lines = (line.strip() for line in TextFile(file).lines())
    paragraphs = [list(run) for has_text, run in groupby(lines, key=bool) if has_text]
    if len(paragraphs) == 1:
        return paragraphs[0]
    return [" ".join(paragraph) for paragraph in paragraphs]


def _text_columns(table: Table) -> list[str]:
    try:
        return table.text_columns([])
    except ZiclError as error:
        if "--text-column" not in str(error):
            raise
        # The table's own advice, --text-column, applies to the input and not to the corpus.
        raise ZiclError(
            f'Cannot tell which column of the corpus {table.name} holds the text; name it "text".'
        ) from error
