"""What a job shows on standard error: its progress, its outcome and an estimate."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import progress
from rich.table import Column, Table

from zicl.cli import display
from zicl.tables.terminal import printable

if TYPE_CHECKING:
    from zicl.jobs.estimate import Estimate
    from zicl.jobs.run import Outcome, Status

LOG_SECONDS = 30


@contextmanager
def show_progress(rows_on_terminal: bool) -> Iterator[Callable[["Status"], None]]:
    """A bar on a terminal, and a line now and then in a log."""
    screen = display.console(stderr=True)
    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(20),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[step]}"),
        console=screen,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=600,  # a batch can take minutes
    )
    task = bar.add_task("", total=None, step="")
    logged_at: float | None = None

    def show(status: "Status") -> None:
        nonlocal logged_at
        if logged_at is None:
            logged_at = time.monotonic()
            if status.resumed:
                screen.print("Resuming: the work that was saved is played back first.")
        stage = _stage(status)
        step = "{} {:,}/{:,}".format(*status.step) if status.step else ""
        if not screen.is_terminal:
            if time.monotonic() - logged_at >= LOG_SECONDS:
                logged_at = time.monotonic()
                screen.print(f"{stage}; {step}" if step else stage)
        elif rows_on_terminal and not (status.fitting or status.step):
            bar.live.stop()  # it would be drawn over the rows
        else:
            total = None if status.fitting else status.total
            bar.update(task, description=stage, completed=status.rows, total=total, step=step)
            bar.start()

    try:
        yield show
    finally:
        bar.live.stop()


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


def _stage(status: "Status") -> str:
    if status.fitting:
        return "Fitting" if status.step else "Loading"
    return f"Labelled {status.rows:,}" + (f" of {status.total:,}" if status.total else "")
