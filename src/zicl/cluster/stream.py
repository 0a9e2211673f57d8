"""An ordinary job whose model calls run on a cluster. Its rows are read and written here."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from zicl.cluster.courier import Courier
from zicl.items import Item, Unusable, as_item
from zicl.jobs.journal import Journal, Verdicts
from zicl.jobs.plan import Plan
from zicl.jobs.run import Batch, models_of
from zicl.jobs.stream import batches
from zicl.labeller import Labeller
from zicl.results import Verdict
from zicl.tables.cells import Row

if TYPE_CHECKING:
    from zicl.cluster.pool import Pool


def label_on(pool: "Pool", plan: Plan, labeller: Labeller, journal: Journal) -> Iterator[Batch]:
    """Implements `Labelling`, given a pool.

    The workers run far ahead of the writer, so they have their own pass over the table.
    """
    models, courier = models_of(labeller), Courier(labeller)

    def read() -> Iterator[tuple[object, list[Item], list[Row], list[object]]]:
        cut = batches(plan.rows(), plan.recipe.fields, labeller.batch_size)
        for number, (rows, values) in enumerate(cut):
            given = dict.fromkeys(as_item(value, labeller.task.kind) for value in values)
            items = [item for item in given if not isinstance(item, Unusable)]
            # The number keeps the passes in step when a batch repeats an earlier one.
            yield (models, number, items), items, rows, values

    wanted = (items for key, items, _, _ in read() if items and not journal.has(key))
    with closing(pool.map(courier.judge, wanted, courier.needs)) as judged:
        for key, items, rows, values in read():
            verdicts = journal.verdicts(key, partial(next, judged)) if items else ()
            judge = partial(_look_up, dict(zip(items, verdicts, strict=True)))
            results = labeller.label(values, plan.recipe.min_confidence, judge)
            yield list(zip(rows, results, strict=True))


def _look_up(verdicts: Mapping[Item, Verdict | Unusable], items: Sequence[Item]) -> Verdicts:
    return [verdicts[item] for item in items]
