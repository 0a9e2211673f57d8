"""Label a table as a stream, so that memory does not grow with the file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zicl.errors import ZiclError
from zicl.results import Result
from zicl.tables import open_table, row_text
from zicl.tables.cells import Row, cell_text
from zicl.task import Task

if TYPE_CHECKING:
    from zicl.labeller import Labeller

DIGITS = 4


def label_rows(
    rows: Iterable[Row], columns: Sequence[str], labeller: "Labeller", min_confidence: float
) -> Iterator[tuple[Row, Result]]:
    stream, size = iter(rows), labeller.method.batch_size
    while batch := list(islice(stream, size)):
        results = labeller.label([row_text(row, columns) for row in batch], min_confidence)
        yield from zip(batch, results, strict=True)


def added_columns(task: Task, scores: bool) -> list[str]:
    parent = ["parent"] if any(label.parent for label in task.labels) else []
    return ["prediction", *parent, "confidence", "note", *(["scores"] if scores else [])]


def is_added_column(name: str) -> bool:
    """Whether `classify` could have written this column, numbered or not."""
    return bool(re.fullmatch(r"(prediction|parent|confidence|note|scores)(_\d+)?|score_.+", name))


def added_cells(result: Result, scores: bool) -> dict[str, Any]:
    cells: dict[str, Any] = {
        "prediction": result.label,
        "parent": result.parent,
        "note": result.note,
    }
    if result.confidence is not None:
        cells["confidence"] = round(result.confidence, DIGITS)
    if scores and result.scores:
        cells["scores"] = {name: round(value, 2 * DIGITS) for name, value in result.scores.items()}
    return cells


def read_examples(path: Path, text_columns: Sequence[str]) -> list[tuple[str, str]]:
    """(text, label) from a table with a "label" column, and the input's text columns if it can."""
    with open_table(path) as table:
        label = table.column("label")
        try:
            columns = table.text_columns(text_columns)
        except ZiclError:
            columns = table.text_columns()
        examples = [(row_text(row, columns), cell_text(row.get(label))) for row in table.rows()]
    if not any(text.strip() and cell.strip() for text, cell in examples):
        raise ZiclError(f"{path} has no row with both a text and a label.")
    return examples
