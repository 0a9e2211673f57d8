"""What a job shows on standard error: its progress, its outcome and an estimate."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.table import Column, Table

from zicl.cli import display
from zicl.tables.terminal import printable

if TYPE_CHECKING:
    from zicl.jobs.estimate import Estimate
    from zicl.jobs.run import Outcome, Status


@contextmanager
def show_progress(rows_on_terminal: bool) -> Iterator[Callable[["Status"], None]]:
    greeted = False

    def show(status: "Status") -> None:
        nonlocal greeted
        if status.resumed and not greeted:
            greeted = True
            display.print_notes(["Resuming: the work that was saved is played back first."])
        step = "{} {:,}/{:,}".format(*status.step) if status.step else ""
        if status.fitting:
            bar("Fitting" if step else "Loading", detail=step)
        elif step or not rows_on_terminal:
            bar("Labelled", status.rows, status.total, step)
        else:
            bar.hide()

    with display.ProgressBar() as bar:
        yield show


def print_outcome(outcome: "Outcome", seconds: float) -> None:
    screen, (_, tally, notes) = display.console(stderr=True), outcome
    screen.print(f"{tally.rows:,} {'row' if tally.rows == 1 else 'rows'} in {seconds:.1f} s")
    counts = tally.counts
    table = Table.grid(Column(), Column(justify="right"), Column(justify="right"), padding=(0, 2))
    for label, count in counts.most_common(display.MAX_LISTED):
        name = "(no label)" if label is None else printable(label)
        table.add_row(name, f"{count:,}", f"{count / max(tally.rows, 1):.0%}")
    screen.print(table)
    if len(counts) > display.MAX_LISTED:
        screen.print(f"and {len(counts) - display.MAX_LISTED:,} rarer labels")
    if tally.failed:
        screen.print(f"The model failed on {tally.failed:,} of the rows; their notes say why.")
    display.print_notes(notes)


def print_estimate(estimate: "Estimate", fitted: bool) -> None:
    times = dict.fromkeys(map(_duration, (estimate.least_seconds, estimate.most_seconds)))
    lines = [f"All {estimate.rows:,} rows would take about {' to '.join(times)}."]
    if estimate.tokens is not None:
        lines.append(f"They would send about {estimate.tokens:,} tokens to the server.")
    if fitted:
        lines.append("The whole job is fitted on the whole file, so some labels may differ.")
    display.print_notes(lines)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
