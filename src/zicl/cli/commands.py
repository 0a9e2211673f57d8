"""What each command does."""

import json
import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from zicl.cli import display
from zicl.cli.job import Job, has_labels, task_from
from zicl.errors import ZiclError
from zicl.jobs import added_cells, added_columns, is_added_column, label_rows, read_examples
from zicl.settings import SMALL_ENCODER
from zicl.tables import Table, open_table, open_writer, row_text

if TYPE_CHECKING:
    from zicl.evaluation import PairedRows
    from zicl.labeller import Labeller


def classify(options: Namespace) -> None:
    started = time.perf_counter()
    with open_table(options.input) as table:
        columns = table.text_columns(options.text_column)
        job = Job(options, columns)
        # Counting reads the whole file, so a fault in its last line shows before any work.
        total = sum(1 for _ in table.rows())
        counts: Counter[str | None] = Counter(dict.fromkeys(job.task.names, 0))
        with open_writer(
            options.output,
            table.columns,
            added_columns(job.task, options.scores),
            score_labels=job.task.names,
            header=table.header,
        ) as writer:
            labelled = label_rows(
                table.rows(), columns, _fit(job, table, columns), job.min_confidence
            )
            # A bar would be drawn over a table on the same terminal.
            bar = options.output is not None or not sys.stdout.isatty()
            for row, result in display.tracked(labelled, total, bar):
                writer.write(row, added_cells(result, options.scores))
                counts[result.label] += 1
        renamed = [
            f"The input has a column {asked!r}, so the new one is {used!r}."
            for asked, used in writer.added_names.items()
            if asked != used
        ]
        display.print_summary(counts, time.perf_counter() - started, [*table.notes, *renamed])


def explain(options: Namespace) -> None:
    if options.input is None:
        job = Job(options)
        labeller = job.labeller([options.text])
    else:
        with open_table(options.input) as table:
            columns = table.text_columns(options.text_column)
            job = Job(options, columns)
            labeller = _fit(job, table, columns)
    display.print_explanation(labeller.explain(options.text, job.min_confidence))


def evaluate(options: Namespace) -> None:
    from zicl import evaluation

    with open_table(options.input) as table:
        if options.sample is not None:
            return _export_sample(options, table)
        if options.gold_column is None or options.output:
            raise ZiclError("Give either --gold-column NAME, or --sample N with -o FILE.")
        if options.picture:
            evaluation.check_picture_path(options.picture)
        gold = table.column(options.gold_column)
        existing = options.prediction_column or not has_labels(options)
        rows = (_pair_existing if existing else _label_and_pair)(options, table, gold)
        notes = list(table.notes)
    report = evaluation.evaluate(rows.gold, rows.predicted, rows.labels, options.seed or 0)
    if options.json:
        print(json.dumps(report.to_dict()))
    else:
        evaluation.print_report(report, display.console())
    skipped = {
        "with no gold label": rows.skipped_no_gold,
        "given as examples": rows.skipped_examples,
    }
    display.print_notes(notes + [f"Skipped rows {why}: {n:,}" for why, n in skipped.items() if n])
    if options.picture:
        evaluation.save_confusion_picture(report, options.picture)


def build_index(options: Namespace) -> None:
    from zicl.corpus import Index
    from zicl.corpus.storage import prepare_folder
    from zicl.models.encoder import load_encoder

    prepare_folder(options.output)
    index = Index.build(
        options.paths, load_encoder(options.encoder or SMALL_ENCODER, options.device)
    )
    index.save(options.output)
    display.print_notes([f"Indexed {len(index):,} sentences in {options.output}."])


def _texts(table: Table, columns: Sequence[str]) -> Iterator[str]:
    return (row_text(row, columns) for row in table.rows())


def _fit(job: Job, table: Table, columns: Sequence[str]) -> "Labeller":
    with display.console(stderr=True).status("Loading the models and fitting"):
        return job.labeller(_texts(table, columns))


def _pair_existing(options: Namespace, table: Table, gold: str) -> "PairedRows":
    from zicl.evaluation import pair_rows

    predicted = table.column(options.prediction_column or "prediction")
    texts, labels, given = None, None, []
    if options.examples or options.load:
        columns = table.text_columns(options.text_column)
        texts = list(_texts(table, columns))
        if options.examples:
            given = [text for text, cell in read_examples(options.examples, columns) if cell]
        if options.load:
            job = Job(options)
            labels, given = job.task.names, job.examples_among(texts)
    if has_labels(options) and not options.load:
        labels = task_from(options).names
    cells = [[row.get(column) for row in table.rows()] for column in (gold, predicted)]
    return pair_rows(cells[0], cells[1], texts, labels, given)


def _label_and_pair(options: Namespace, table: Table, gold: str) -> "PairedRows":
    from zicl.evaluation import pair_rows

    columns = table.text_columns(options.text_column)
    if gold in columns:
        raise ZiclError(
            f"The gold column {gold!r} is read as text too; choose another --text-column."
        )
    job = Job(options, columns)
    texts, cells = list(_texts(table, columns)), [row.get(gold) for row in table.rows()]
    given = job.examples_among(texts)
    # A misspelt gold label should stop the run before the slow part.
    pair_rows(cells, [None] * len(cells), texts, job.task.names, given)
    wanted = (row if row_text(row, [gold]) else {} for row in table.rows())
    labelled = label_rows(wanted, columns, _fit(job, table, columns), job.min_confidence)
    predicted = [result.label for _, result in display.tracked(labelled, len(cells))]
    return pair_rows(cells, predicted, texts, job.task.names, given)


def _export_sample(options: Namespace, table: Table) -> None:
    from zicl.evaluation import blind_sample

    if options.output and options.output.exists():
        raise ZiclError(f"{options.output} exists and may hold labels; choose another name.")
    hidden = [column for column in table.columns if is_added_column(column)]
    if "prediction" not in hidden:
        hidden = []
    drawn = blind_sample(table.rows(), options.sample, options.seed or 0, hidden)
    kept = [column for column in table.columns if column not in hidden]
    with open_writer(options.output, kept, ["gold"]) as writer:
        for row in drawn:
            writer.write(row, {})
    display.print_notes(
        [f"Fill in the column {writer.added_names['gold']!r} of {len(drawn):,} rows."]
    )
