"""Which cells of a row the model reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from zicl.errors import ZiclError
from zicl.tables import Table, open_table, row_text
from zicl.tables.cells import Row, cell_text


@dataclass(frozen=True)
class Fields:
    text: tuple[str, ...]
    pair: str | None = None
    choices: str | None = None
    strip_replies: bool = False

    def within(self, table: Table) -> "Fields":
        """These fields as `table` spells them; with no text column named, the plausible one."""
        pair, choices = (name and table.column(name) for name in (self.pair, self.choices))
        return Fields(tuple(table.text_columns(self.text)), pair, choices, self.strip_replies)

    def read(self, row: Row) -> object:
        """What `Labeller.label` takes for this row."""
        return row_text(row, self.text)

    def read_all(self, table: Table) -> Iterator[object]:
        return map(self.read, table.rows())


def read_examples(path: Path, fields: Fields) -> list[tuple[object, object]]:
    """(text, label) from a table with a "label" column, and the input's text columns if it can."""
    with open_table(path) as table:
        label = table.column("label")
        try:
            fields = fields.within(table)
        except ZiclError:
            fields = Fields((), fields.pair, fields.choices, fields.strip_replies).within(table)
        labelled = (row for row in table.rows() if cell_text(row.get(label)).strip())
        examples = [
            (fields.read(row), row[label]) for row in labelled if row_text(row, fields.text)
        ]
    if not examples:
        raise ZiclError(f"{path} has no row with both a text and a label.")
    return examples
