"""`zicl classify`."""

import sys
import time
from argparse import Namespace
from collections import Counter

from zicl.cli import display
from zicl.cli.job import Job, fields_from, open_input
from zicl.jobs.output import added_cells, open_results
from zicl.jobs.stream import label_rows


def run(options: Namespace) -> None:
    started = time.perf_counter()
    with open_input(options.input, options) as table:
        fields = fields_from(options).within(table)
        job = Job(options, fields)
        # Counting reads the whole file, so a fault in its last line shows before any work.
        total = sum(1 for _ in table.rows())
        counts: Counter[str | None] = Counter(dict.fromkeys(job.task.names, 0))
        with open_results(options.output, table, job.task, options.scores) as writer:
            labeller = job.labeller(fields.read_all(table))
            labelled = label_rows(table.rows(), fields, labeller, job.min_confidence)
            # A bar would be drawn over a table on the same terminal.
            bar = options.output is not None or not sys.stdout.isatty()
            for row, result in display.tracked(labelled, total, bar):
                writer.write(row, added_cells(result, options.scores))
                counts.update(result.labels or (None,))
        renamed = [
            f"The input has a column {asked!r}, so the new one is {used!r}."
            for asked, used in writer.added_names.items()
            if asked != used
        ]
        display.print_summary(counts, time.perf_counter() - started, [*table.notes, *renamed])
