"""An input file as rows that can be read any number of times."""

import hashlib
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol, Self

from zicl.errors import ZiclError
from zicl.tables.cells import Row
from zicl.tables.columns import free_text_columns, name_key
from zicl.tables.delimited import DelimitedReader
from zicl.tables.lines import JsonLinesReader, PlainTextReader
from zicl.tables.text_file import TextFile

SAMPLE_ROWS = 500
MAX_LISTED_COLUMNS = 40


class Reader(Protocol):
    """One file format; `Table` documents the members."""

    columns: list[str]
    header: list[str]

    def rows(self) -> Iterator[Row]: ...

    def notes(self) -> list[str]: ...


READERS: dict[str, Callable[[TextFile], Reader]] = {
    ".csv": partial(DelimitedReader, usual_delimiter=","),
    ".tsv": partial(DelimitedReader, usual_delimiter="\t"),
    ".jsonl": JsonLinesReader,
    ".ndjson": JsonLinesReader,
    ".txt": PlainTextReader,
}


class Table:
    """Rows with named columns. Use it in a `with` block, or call `close`.

    `columns` are the rows' keys, distinct and never blank in a sheet; `header` has the same
    names as the file spells them.
    """

    def __init__(self, file: TextFile, reader: Reader, cleanup: ExitStack | None = None) -> None:
        self.name, self.path = file.name, file.path
        self.columns = reader.columns
        self.header = reader.header
        self._reader = reader
        self._cleanup = cleanup or ExitStack()

    def rows(self) -> Iterator[Row]:
        """Stream the rows from the start. A JSON Lines row has only the keys it was saved with."""
        return self._reader.rows()

    def fingerprint(self) -> str:
        """The SHA-256 of the input's bytes, in hexadecimal."""
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def notes(self) -> list[str]:
        """What was assumed or left out, to tell the user; complete once all rows were read."""
        return self._reader.notes()

    def column(self, name: str) -> str:
        """Return the column that `name` means, ignoring letter case and spacing."""
        column = self._find(name)
        if column is None:
            raise ZiclError(
                f"{self.name} has no column {name!r}; choose from {_listed(self.columns)}."
            )
        return column

    def text_columns(self, requested: Sequence[str] = ()) -> list[str]:
        """Return the requested columns; by default "text", or the one column of free text."""
        if requested:
            return list(dict.fromkeys(self.column(name) for name in requested))
        if column := self._find("text"):
            return [column]
        if len(self.columns) == 1:
            return list(self.columns)
        sample = list(islice(self.rows(), SAMPLE_ROWS))
        if not sample:
            raise ZiclError(f"{self.name} has a header but no rows; add the texts to classify.")
        plausible = free_text_columns(self.columns, sample)
        if len(plausible) != 1:
            raise ZiclError(
                f"Cannot tell which column of {self.name} holds the text; "
                f"name one of {_listed(self.columns)} with --text-column."
            )
        return plausible

    def close(self) -> None:
        """Delete the temporary copy of standard input, if there is one."""
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _find(self, name: str) -> str | None:
        if name in self.columns:
            return name
        return next((column for column in self.columns if name_key(column) == name_key(name)), None)


def open_table(
    path: Path,
    *,
    sheet: str | None = None,
    text_columns: Sequence[str] = (),
    encoding: str | None = None,
) -> Table:
    """Open a CSV, TSV, JSON Lines or text file, chosen by extension; "-" is standard input."""
    if str(path) == "-":
        return _open_standard_input()
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise ZiclError(
            f"Cannot tell the format of {path} from its extension; "
            f"give a file saved as one of {', '.join(READERS)}."
        )
    file = TextFile(path)
    return Table(file, reader(file))


def _open_standard_input() -> Table:
    # A pipe can be read only once, so it is copied to disk.
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(
            TemporaryDirectory(prefix="zicl-", ignore_cleanup_errors=True)
        )
        copy = Path(folder) / "input.txt"
        with copy.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        text_file = TextFile(copy, "standard input")
        return Table(text_file, PlainTextReader(text_file), cleanup.pop_all())


def _listed(columns: Sequence[str]) -> str:
    more = ", ..." if len(columns) > MAX_LISTED_COLUMNS else ""
    return ", ".join(map(repr, columns[:MAX_LISTED_COLUMNS])) + more
