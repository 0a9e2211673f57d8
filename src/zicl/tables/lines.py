"""Read files that hold a row a line: JSON Lines and plain text."""

import json
from collections.abc import Iterator

from zicl.errors import ZiclError
from zicl.tables.cells import Row, exact_number
from zicl.tables.text_file import TextFile

_decode = json.JSONDecoder(parse_float=exact_number, strict=False).decode


class JsonLinesReader:
    """A JSON object a line; a line that is a JSON string is a row with only a text."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        # Any row may bring a new key, and a CSV header needs them all before the first row.
        self.columns = list({key: None for row in self.rows() for key in row})
        self.header = self.columns
        if not self.columns:
            raise ZiclError(f"{file.name} is empty; it needs one JSON object a line.")

    def rows(self) -> Iterator[Row]:
        for number, line in enumerate(self._file.lines(), 1):
            # Files joined end to end keep their byte-order marks.
            if content := line.lstrip("\ufeff").strip():
                yield self._parse(content, number)

    def notes(self) -> list[str]:
        return []

    def _parse(self, line: str, number: int) -> Row:
        if line.startswith("["):
            raise ZiclError(
                f"Line {number} of {self._file.name} starts a JSON array; "
                "write one object a line, with no brackets around them or commas between them."
            )
        try:
            value = _decode(line)
        except (ValueError, RecursionError) as error:
            raise ZiclError(
                f"Line {number} of {self._file.name} is not valid JSON "
                f"({getattr(error, 'msg', error)}); write one whole object a line."
            ) from error
        if isinstance(value, dict):
            return value
        if isinstance(value, str):
            return {"text": value}
        raise ZiclError(
            f"Line {number} of {self._file.name} is not a JSON object; "
            'write one object a line, such as {"text": "..."}.'
        )


class PlainTextReader:
    """A text a line. Blank lines are rows too, so that row numbers match line numbers."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        self.columns = ["text"]
        self.header = self.columns

    def rows(self) -> Iterator[Row]:
        return ({"text": line.rstrip("\r\n")} for line in self._file.lines())

    def notes(self) -> list[str]:
        return []
