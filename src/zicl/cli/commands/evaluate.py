"""`zicl evaluate`."""

import json
from argparse import Namespace

from zicl import evaluation
from zicl.cli import display
from zicl.cli.job import Job, fields_from, has_labels, open_input
from zicl.errors import ZiclError
from zicl.evaluation import PairedRows, blind_sample, pair_rows
from zicl.jobs.fields import read_examples
from zicl.jobs.output import is_added_column
from zicl.jobs.stream import label_rows
from zicl.tables import Table, open_writer, row_text


def run(options: Namespace) -> None:
    with open_input(options.input, options) as table:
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


def _pair_existing(options: Namespace, table: Table, gold: str) -> PairedRows:
    predicted = table.column(options.prediction_column or "prediction")
    texts, given, fields = None, [], fields_from(options)
    if options.examples or options.load:
        fields = fields.within(table)
        texts = [str(text) for text in fields.read_all(table)]
    if has_labels(options):
        job = Job(options, fields)
        labels, given = job.task.names, job.examples_among(texts or [])
    else:
        labels = None
        if options.examples:
            given = [str(text) for text, _ in read_examples(options.examples, fields)]
    cells = [[row.get(column) for row in table.rows()] for column in (gold, predicted)]
    return pair_rows(cells[0], cells[1], texts, labels, given)


def _label_and_pair(options: Namespace, table: Table, gold: str) -> PairedRows:
    fields = fields_from(options).within(table)
    if gold in fields.text:
        raise ZiclError(
            f"The gold column {gold!r} is read as text too; choose another --text-column."
        )
    job = Job(options, fields)
    texts, cells = list(map(str, fields.read_all(table))), [row.get(gold) for row in table.rows()]
    given = job.examples_among(texts)
    # A misspelt gold label should stop the run before the slow part.
    pair_rows(cells, [None] * len(cells), texts, job.task.names, given)
    wanted = (row if row_text(row, [gold]) else {} for row in table.rows())
    labelled = label_rows(wanted, fields, job.labeller(texts), job.min_confidence)
    predicted = [result.label for _, result in display.tracked(labelled, len(cells))]
    return pair_rows(cells, predicted, texts, job.task.names, given)


def _export_sample(options: Namespace, table: Table) -> None:
    if options.output and options.output.exists():
        raise ZiclError(f"{options.output} exists and may hold labels; choose another name.")
    hidden = [column for column in table.columns if is_added_column(column)]
    if "prediction" not in hidden:
        hidden = []
    drawn = blind_sample(table.rows(), options.sample, options.seed or 0, hidden)
    with open_writer(options.output, table, {"gold": str}, hidden=hidden) as writer:
        for row in drawn:
            writer.write(row, {})
    display.print_notes(
        [f"Fill in the column {writer.added_names['gold']!r} of {len(drawn):,} rows."]
    )
