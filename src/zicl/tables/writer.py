"""Write each input row back with its results beside it."""

import csv
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zicl.errors import ZiclError
from zicl.tables.cells import cell_text, to_json
from zicl.tables.columns import distinct_names
from zicl.tables.safe_file import replace_on_success
from zicl.tables.table import Table
from zicl.tables.terminal import TerminalTable

SCORES = "scores"
DELIMITERS = {".csv": ",", ".tsv": "\t"}
JSON_LINES = (".jsonl", ".ndjson")
_FORMULA_START = re.compile(r"[\t\r]|\s*[-+=@]")
_PLAIN_NUMBER = re.compile(r"\s*[-+](?:[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?%?)?\s*")

Cells = Mapping[str, Any]


@dataclass(frozen=True)
class Writer:
    """`write(row, added)` writes an input row and its results, keyed as they were asked for.

    `added_names` maps each added column to its name in the output, which differs when the input
    already has a column of that name.
    """

    write: Callable[[Cells, Cells], None]
    added_names: dict[str, str]

    @property
    def notes(self) -> list[str]:
        """What to tell the user; complete once all rows were written."""
        return [
            f"The input has a column {asked!r}, so the new one is {used!r}."
            for asked, used in self.added_names.items()
            if asked != used
        ]


class FlatColumns:
    """The columns of a format that cannot nest, where each label's score gets its own."""

    def __init__(
        self, inputs: Sequence[str], added: Sequence[str], score_labels: Sequence[str]
    ) -> None:
        self._inputs = inputs
        self._added = added
        self._score_labels = score_labels
        names: list[str] = []
        for name in added:
            names += [f"score_{label}" for label in score_labels] if self._spreads(name) else [name]
        self.added_names = dict(zip(names, distinct_names(names, inputs), strict=True))

    def input_values(self, row: Cells) -> list[object]:
        return [row.get(column) for column in self._inputs]

    def added_values(self, added: Cells) -> list[object]:
        values: list[object] = []
        for name in self._added:
            if self._spreads(name):
                values += map((added.get(name) or {}).get, self._score_labels)
            else:
                values.append(added.get(name))
        return values

    def _spreads(self, name: str) -> bool:
        return name == SCORES and bool(self._score_labels)


@contextmanager
def open_writer(
    path: Path | None,
    table: Table,
    added: Mapping[str, type],
    *,
    hidden: Sequence[str] = (),
    score_labels: Sequence[str] = (),
    flag_labels: Sequence[str] = (),
    exact: bool = False,
) -> Iterator[Writer]:
    """Write CSV, TSV or JSON Lines, chosen by extension; None or "-" is standard output.

    In flat formats, an added "scores" column becomes a column for each of `score_labels`, and
    `header` spells the input's column names, for a sheet that had blank or repeated ones.
    """
    added_columns = list(added)
    input_columns = [column for column in table.columns if column not in hidden]
    header = [] if hidden else table.header
    flat = FlatColumns(input_columns, added_columns, score_labels)
    flat_header = [*(header or input_columns), *flat.added_names.values()]
    if path is None or str(path) == "-":
        if sys.stdout.isatty():
            screen = TerminalTable(flat_header)
            yield _terminal_writer(screen, flat)
            screen.flush()
        else:
            sys.stdout.flush()
            yield _json_lines_writer(_write_to_pipe, input_columns, added_columns)
            sys.stdout.buffer.flush()
    elif path.suffix.lower() in JSON_LINES:
        with replace_on_success(path, "utf-8") as file:
            yield _json_lines_writer(file.write, input_columns, added_columns)
    elif delimiter := DELIMITERS.get(path.suffix.lower()):
        # Without a byte-order mark, Excel reads the file in the system's legacy encoding.
        with replace_on_success(path, "utf-8-sig") as file:
            sheet = csv.writer(file, delimiter=delimiter)
            sheet.writerow(map(_sheet_cell, flat_header))
            yield _sheet_writer(sheet.writerow, flat)
    else:
        raise ZiclError(
            f"Cannot tell which format to write {path} in; "
            f"end its name with one of {', '.join([*DELIMITERS, *JSON_LINES])}."
        )


def _json_lines_writer(
    write_line: Callable[[str], object], inputs: Sequence[str], added_columns: Sequence[str]
) -> Writer:
    names = dict(zip(added_columns, distinct_names(added_columns, inputs), strict=True))

    def write(row: Cells, added: Cells) -> None:
        results = {written: added.get(name) for name, written in names.items()}
        write_line(to_json({**row, **results}) + "\n")

    return Writer(write, names)


def _sheet_writer(write_row: Callable[[list[str]], object], flat: FlatColumns) -> Writer:
    def write(row: Cells, added: Cells) -> None:
        values = flat.input_values(row) + flat.added_values(added)
        write_row([_sheet_cell(value) for value in values])

    return Writer(write, flat.added_names)


def _terminal_writer(table: TerminalTable, flat: FlatColumns) -> Writer:
    def write(row: Cells, added: Cells) -> None:
        table.add([*flat.input_values(row), *map(_rounded, flat.added_values(added))])

    return Writer(write, flat.added_names)


def _rounded(value: object) -> object:
    return f"{value:.2f}" if isinstance(value, float) else value


def _write_to_pipe(line: str) -> None:
    # Bytes, because on Windows a pipe's text layer is not UTF-8.
    sys.stdout.buffer.write(line.encode("utf-8", "backslashreplace"))


def _sheet_cell(value: object) -> str:
    """Return a cell's text, behind an apostrophe if a spreadsheet would run it as a formula."""
    text = cell_text(value)
    if _FORMULA_START.match(text) and not _PLAIN_NUMBER.fullmatch(text):
        return "'" + text
    return text
