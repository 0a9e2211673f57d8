"""Find a sheet's delimiter and header row from its first lines."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from zicl.tables.columns import TEXT_NAMES, name_key

DELIMITERS = ",;\t|"
# The reader needs some delimiter; a one-column file gets a character that texts do not hold.
ONE_COLUMN = "\uffff"
MAX_TITLE_ROWS = 20
MAX_NAME_WORDS = 4
_COMMON_NAMES = TEXT_NAMES | {"id", "label", "definition"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t|]*', re.IGNORECASE)
_NUMBER_OR_DATE = re.compile(r"[\W\dTZ]*\d[\W\dTZ]*")

Record = list[str]


@dataclass(frozen=True)
class Layout:
    """How to split a sheet. `header_line` counts the lines above the header."""

    delimiter: str
    header_line: int
    header: Record
    titles: int
    space_after_delimiter: bool


def find_layout(lines: Sequence[str], usual_delimiter: str) -> Layout | None:
    """Return the layout that fits the lines best, or None if they are all blank."""
    hint = _EXCEL_HINT.fullmatch(lines[0].rstrip("\r\n")) if lines else None
    if hint:
        lines = ["\n", *lines[1:]]
    delimiters = hint[1] if hint else dict.fromkeys(usual_delimiter + DELIMITERS)
    options = [
        (fit, layout)
        for layout, fit in filter(None, (_try_delimiter(lines, each) for each in delimiters))
        if len(layout.header) > 1 and (fit >= 0.5 or looks_like_header(layout.header))
    ]
    if options:
        return max(options, key=lambda option: (option[0], len(option[1].header)))[1]
    one_column = _try_delimiter(lines, ONE_COLUMN)
    return one_column[0] if one_column else None


def looks_like_header(record: Record) -> bool:
    """Tell names, which are short and not numbers, from data and from prose cut at its commas."""
    names = [cell for cell in record if cell.strip()]
    if any(_NUMBER_OR_DATE.fullmatch(name) for name in names):
        return False
    return _has_common_name(record) or all(
        not name.startswith(" ")
        and not name.endswith((".", "!"))
        and (len(name.split()) <= MAX_NAME_WORDS or name.endswith("?"))
        for name in names
    )


def _try_delimiter(lines: Sequence[str], delimiter: str) -> tuple[Layout, float] | None:
    """Return the layout under one delimiter, and the share of rows as wide as its header."""
    starts, records = _split(lines, delimiter, skip_spaces=False)
    if not records:
        return None
    titles = _count_titles(records)
    header, rows = records[titles], records[titles + 1 :]
    header_line = starts[titles]
    spaced = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    if spaced:
        header, *rows = _split(lines[header_line:], delimiter, skip_spaces=True)[1]
    return Layout(delimiter, header_line, header, titles, spaced), _fit(header, rows)


def _split(
    lines: Iterable[str], delimiter: str, *, skip_spaces: bool
) -> tuple[list[int], list[Record]]:
    """Return the line on which each non-empty record starts, and the records."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=skip_spaces)
    starts, records, start = [], [], 0
    for record in reader:
        if _width(record):
            starts.append(start)
            records.append(record)
        start = reader.line_num
    return starts, records


def _count_titles(records: list[Record]) -> int:
    """Count the rows above the header; the first row is the header unless a later one shows it."""
    for index in range(1, min(MAX_TITLE_ROWS + 1, len(records) - 1)):
        above, candidate, below = records[:index], records[index], records[index + 1 :]
        if _outranks(candidate, above) and _heads(candidate, below):
            return index
    return 0


def _outranks(candidate: Record, above: list[Record]) -> bool:
    if all(_width(row) < _width(candidate) for row in above):
        return _has_common_name(candidate) or not any(map(_has_common_name, above))
    # A title can be as wide as the table: it has a comma in it, or the table has one column.
    if _width(candidate) == 1:
        return name_key(candidate[0]) == "text" and not any(map(_has_common_name, above))
    headers_above = (_width(row) >= _width(candidate) and looks_like_header(row) for row in above)
    return _has_common_name(candidate) and not any(headers_above)


def _heads(candidate: Record, below: list[Record]) -> bool:
    recurs = any(
        name.strip() and name == cell
        for row in below
        for name, cell in zip(candidate, row, strict=False)
    )
    return looks_like_header(candidate) and not recurs and _fit(candidate, below) > 0.6


def _fit(header: Record, rows: list[Record]) -> float:
    fits = [_width(row) <= len(header) and len(row) >= _width(header) for row in rows]
    return fmean(fits) if fits else 1.0


def _width(record: Record) -> int:
    """Count cells up to the last filled one, since spreadsheets pad every row alike."""
    return max((number for number, cell in enumerate(record, 1) if cell.strip()), default=0)


def _has_common_name(record: Record) -> bool:
    return any(name_key(cell) in _COMMON_NAMES for cell in record)
