"""Show rows as a table on a terminal."""

import re
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from zicl.tables.cells import cell_text

PAGE_ROWS = 200
# Escape codes, direction overrides and half characters; a terminal would obey or refuse them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


class TerminalTable:
    """Prints a page at a time, so that a long run shows results early and holds few rows."""

    def __init__(self, header: Sequence[str]) -> None:
        self._header = header
        self._console = Console()
        self._page: list[Sequence[object]] = []

    def add(self, values: Sequence[object]) -> None:
        if len(self._page) == PAGE_ROWS:
            self.flush()
        self._page.append(values)

    def flush(self) -> None:
        table = Table()
        for name in self._header:
            table.add_column(self._literal(name), overflow="fold")
        for values in self._page:
            table.add_row(*map(self._literal, values))
        self._console.print(table)
        self._page.clear()

    def _literal(self, value: object) -> Text:
        text = printable(cell_text(value))
        encoding = self._console.encoding
        return Text(text.encode(encoding, "replace").decode(encoding))
