"""Label rows a batch at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from zicl.jobs.fields import Fields
from zicl.results import Result
from zicl.tables.cells import Row

if TYPE_CHECKING:
    from zicl.labeller import Labeller


def label_rows(
    rows: Iterable[Row], fields: Fields, labeller: "Labeller", min_confidence: float
) -> Iterator[tuple[Row, Result]]:
    stream = iter(rows)
    while batch := list(islice(stream, labeller.batch_size)):
        yield from zip(batch, labeller.label(map(fields.read, batch), min_confidence), strict=True)
