"""What a worker does with a piece: read it, label it, and write its part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from zicl.cluster.batches import columns_read, layout_of, result_columns, side_by_side
from zicl.cluster.courier import Courier
from zicl.cluster.dataset import Piece
from zicl.cluster.output import Parts
from zicl.jobs.plan import Recipe
from zicl.jobs.tally import Tally
from zicl.tables.cells import cell_text
from zicl.tables.columns import distinct_names

ROW_ID = "row_id"


@dataclass(frozen=True)
class PartMaker:
    courier: Courier
    recipe: Recipe
    scores: bool
    by: str | None  # the column that divides the summary
    taken: Sequence[str]  # the columns of all files, so that every part names its own alike
    parts: Parts

    def __call__(self, piece: Piece) -> Tally:
        recipe, by, tally = self.recipe, self.by, Tally(self.recipe.task)
        wanted = {*columns_read(recipe.fields), by}
        batches, added = list(piece.batches()), []
        for batch in batches:
            rows = piece.file.to_rows(batch.select([x for x in batch.column_names if x in wanted]))
            values = list(map(recipe.fields.read, rows))
            results = self.courier.label(values, recipe.min_confidence)
            tally.add(results, [cell_text(row.get(by)) for row in rows] if by else ())
            added.append(result_columns(results, recipe.task, self.scores, self.taken))
        ids = piece.first_id + np.arange(len(piece), dtype=np.int64)
        ours = pa.concat_tables(added).append_column(self.added_names[ROW_ID], [ids])
        # The input's cells never leave Arrow, so they come back exactly.
        self.parts.write(piece, side_by_side(pa.Table.from_batches(batches), ours), tally)
        return tally

    @property
    def added_names(self) -> dict[str, str]:
        names = layout_of(self.recipe.task, self.scores, self.taken).names
        return names | {ROW_ID: distinct_names([ROW_ID], self.taken)[0]}
