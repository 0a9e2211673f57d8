"""A report as tables on a terminal."""

from rich import box
from rich.console import Console
from rich.measure import Measurement
from rich.table import Table
from rich.text import Text

from zicl.evaluation.estimates import Estimate
from zicl.evaluation.metrics import Report
from zicl.evaluation.sets import MatchReport, SetReport

ABSTAINED = "(no answer)"
MAX_MATRIX_LABELS = 12
COMMONEST_CONFUSIONS = 15


def print_report(report: Report | MatchReport, console: Console) -> None:
    """Print the headline figures, each label's figures, and what was mistaken for what."""
    if isinstance(report, Report):
        tables = [_headline(report), _per_label(report), _mistakes(report, console)]
    else:
        tables = [
            _matches(report),
            *([_per_label(report)] if isinstance(report, SetReport) else []),
        ]
    for table in tables:
        if table.row_count:
            console.print(table)


def shown_confusion(report: Report) -> tuple[list[str], list[list[int]]]:
    """Return the matrix's column names and rows, without the abstentions if there are none."""
    columns = [*report.labels, ABSTAINED] if report.abstained else report.labels
    return columns, [row[: len(columns)] for row in report.confusion]


def _headline(report: Report) -> Table:
    table = _table([f"Rows scored: {report.rows:,}"], ["Value", "95% interval"])
    _add_row(table, "Accuracy", *_with_interval(report.accuracy, ".1%"))
    _add_row(table, "Macro-F1", *_with_interval(report.macro_f1, ".3f"))
    _add_row(table, "Cohen's kappa", *_with_interval(report.kappa, ".3f"))
    baseline = f"Majority baseline ({report.majority_label})"
    _add_row(table, baseline, f"{report.majority_accuracy:.1%}")
    if report.abstained:
        _add_row(table, f"Coverage ({report.abstained:,} unanswered)", f"{report.coverage:.1%}")
        answered = _with_interval(report.answered_accuracy, ".1%")
        _add_row(table, "Accuracy on answered rows", *answered)
    return table


def _matches(report: MatchReport) -> Table:
    table = _table([f"Rows scored: {report.rows:,}"], ["Value", "95% interval"])
    if isinstance(report, SetReport):
        _add_row(table, "Micro-F1", *_with_interval(report.micro_f1, ".3f"))
        _add_row(table, "Macro-F1", *_with_interval(report.macro_f1, ".3f"))
    _add_row(table, "Exact match", *_with_interval(report.accuracy, ".1%"))
    if report.abstained:
        _add_row(table, "Unanswered", f"{report.abstained:,}")
    return table


def _per_label(report: Report | SetReport) -> Table:
    table = _table(["Label"], ["Precision", "Recall", "F1", "Support"])
    for label, scores in report.per_label.items():
        ratios = (f"{ratio:.3f}" for ratio in (scores.precision, scores.recall, scores.f1))
        _add_row(table, label, *ratios, f"{scores.support:,}")
    return table


def _mistakes(report: Report, console: Console) -> Table:
    if len(report.labels) <= MAX_MATRIX_LABELS:
        matrix = _matrix(report)
        # A measurement is capped at the width on offer, so offer one column too many.
        options = console.options.update_width(console.width + 1)
        if Measurement.get(console, options, matrix).maximum <= console.width:
            return matrix
    return _commonest_confusions(report)


def _matrix(report: Report) -> Table:
    columns, rows = shown_confusion(report)
    table = _table(["Gold \\ predicted"], columns)
    for label, row in zip(report.labels, rows, strict=True):
        _add_row(table, label, *(f"{count:,}" for count in row))
    return table


def _commonest_confusions(report: Report) -> Table:
    columns, rows = shown_confusion(report)
    confusions = [
        (count, report.labels[gold], columns[predicted])
        for gold, row in enumerate(rows)
        for predicted, count in enumerate(row)
        if count and predicted != gold
    ]
    confusions.sort(key=lambda confusion: -confusion[0])
    table = _table(["Gold", "Predicted"], ["Rows"])
    table.title = "Commonest confusions"
    for count, gold_label, predicted_label in confusions[:COMMONEST_CONFUSIONS]:
        _add_row(table, gold_label, predicted_label, f"{count:,}")
    return table


def _with_interval(estimate: Estimate | None, spec: str) -> list[str]:
    if estimate is None:
        return ["undefined"]
    return [f"{estimate.value:{spec}}", f"{estimate.low:{spec}} to {estimate.high:{spec}}"]


def _table(name_headers: list[str], number_headers: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, title_justify="left")
    for header in name_headers:
        table.add_column(Text(header), overflow="fold")
    for header in number_headers:
        table.add_column(Text(header), justify="right", no_wrap=True)
    return table


def _add_row(table: Table, *cells: str) -> None:
    # As plain strings, labels such as "[red]" or ":smile:" would be read as markup.
    table.add_row(*map(Text, cells))
