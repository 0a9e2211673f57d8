"""Read CSV and TSV files."""

import csv
from collections.abc import Iterator
from itertools import islice

from zicl.errors import ZiclError
from zicl.tables.cells import Row
from zicl.tables.columns import distinct_names
from zicl.tables.layout import ONE_COLUMN, Record, find_layout, looks_like_header
from zicl.tables.text_file import TextFile

SAMPLE_LINES = 200
MAX_CELL_CHARACTERS = 2**31 - 1  # the most that the csv module accepts on Windows


class QuotingError(ZiclError):
    """A quotation mark that would merge rows or change a cell."""


class DelimitedReader:
    """Rows of a sheet, with every cell as the text it was saved as."""

    def __init__(self, file: TextFile, usual_delimiter: str) -> None:
        # The limit, 128 kB by default, can only be set for the whole process.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
        layout = find_layout(list(islice(file.lines(), SAMPLE_LINES)), usual_delimiter)
        if layout is None:
            raise ZiclError(f"{file.name} is empty; it needs a header row and rows of text.")
        if any("\0" in name for name in layout.header):
            raise ZiclError(f"{file.name} is not plain UTF-8 text; save it again as CSV UTF-8.")
        self._file = file
        self._layout = layout
        self._empty_rows = 0
        self._quoted = True
        # Programs often write these two kinds with no quoting, so a text may begin with a quote.
        if layout.delimiter in ("\t", ONE_COLUMN):
            self._quoted = self._quotes_are_sound()
        self.header = next(self._records())[1]
        self.columns = distinct_names(
            name if name.strip() else f"column_{number}"
            for number, name in enumerate(self.header, 1)
        )

    def rows(self) -> Iterator[Row]:
        records = islice(self._records(), 1, None)
        return self._single_cells(records) if len(self.columns) == 1 else self._full_rows(records)

    def notes(self) -> list[str]:
        notes = []
        if self._layout.titles:
            line = self._layout.header_line + 1
            notes.append(f"The header is on line {line}; the lines above it were left out.")
        elif not looks_like_header(self.header):
            notes.append("The first row was read as the header; add one above it if it is data.")
        if not self._quoted:
            notes.append("The quotation marks do not pair up, so each line was read as one row.")
        if self._empty_rows:
            notes.append(f"Rows with no cell filled in were left out: {self._empty_rows:,}.")
        return notes

    def _full_rows(self, records: Iterator[tuple[int, Record]]) -> Iterator[Row]:
        columns, width, empty_rows = self.columns, len(self.columns), 0
        for line, record in records:
            if not any(map(str.strip, record)):
                empty_rows += 1
                continue
            if len(record) != width:
                record = self._to_header_width(record, line)
            yield dict(zip(columns, record, strict=True))
        self._empty_rows = empty_rows

    def _single_cells(self, records: Iterator[tuple[int, Record]]) -> Iterator[Row]:
        # A blank line is how a one-column sheet saves a blank text, except at the file's end.
        column, blank_lines = self.columns[0], 0
        for _, record in records:
            if not record:
                blank_lines += 1
                continue
            for _ in range(blank_lines):
                yield {column: ""}
            blank_lines = 0
            yield {column: ONE_COLUMN.join(record)}
        self._empty_rows = blank_lines

    def _to_header_width(self, record: Record, line: int) -> Record:
        width = len(self.columns)
        if any(map(str.strip, record[width:])):
            raise ZiclError(
                f"Line {line} of {self._file.name} has {len(record)} cells but the header has "
                f"{width}; put double quotes around any text that contains "
                f"{self._layout.delimiter!r}, or name the extra column."
            )
        return record[:width] + [""] * (width - len(record))

    def _records(self) -> Iterator[tuple[int, Record]]:
        """Yield the header and each record after it, with the number of its first line."""
        layout = self._layout
        reader = csv.reader(
            islice(self._file.lines(), layout.header_line, None),
            delimiter=layout.delimiter,
            skipinitialspace=layout.space_after_delimiter,
            quoting=csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE,
            strict=True,
        )
        line = first_line = layout.header_line + 1
        try:
            for record in reader:
                yield line, record
                line = first_line + reader.line_num
        except csv.Error as error:
            raise QuotingError(
                f"Line {line} of {self._file.name} has a quotation mark that is not closed at the "
                'end of its cell; close it, and write any quotation mark inside a cell as "".'
            ) from error

    def _quotes_are_sound(self) -> bool:
        try:
            return not any(self._swallows_rows(record) for _, record in self._records())
        except QuotingError:
            return False

    def _swallows_rows(self, record: Record) -> bool:
        """Spot a "cell" that runs from a stray quote to another one several whole rows on."""
        delimiter, width = self._layout.delimiter, len(self._layout.header)
        text = delimiter.join(record)
        if width == 1 or "\n" not in text:
            return False
        return all(line.count(delimiter) == width - 1 for line in text.split("\n"))
