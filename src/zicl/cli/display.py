"""What the command shows people. Users' text is never read as markup."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table

from zicl.results import Explanation
from zicl.tables.terminal import printable

MAX_LISTED = 20
Item = TypeVar("Item")


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def tracked(items: Iterable[Item], total: int, show: bool = True) -> Iterator[Item]:
    """Yield the items under a progress bar, if standard error is a terminal."""
    screen = console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=screen,
        transient=True,
        redirect_stdout=False,
        disable=not (show and screen.is_terminal),
    ) as progress:
        yield from progress.track(items, total, description="Labelling")


def print_summary(counts: Counter[str | None], seconds: float, notes: Iterable[str]) -> None:
    screen, rows = console(stderr=True), counts.total()
    screen.print(f"{rows:,} {'row' if rows == 1 else 'rows'} in {seconds:.1f} s")
    table = Table.grid(Column(), Column(justify="right"), Column(justify="right"), padding=(0, 2))
    for label, count in counts.most_common(MAX_LISTED):
        name = "(no label)" if label is None else printable(label)
        table.add_row(name, f"{count:,}", f"{count / max(rows, 1):.0%}")
    screen.print(table)
    if len(counts) > MAX_LISTED:
        screen.print(f"and {len(counts) - MAX_LISTED:,} rarer labels")
    print_notes(notes)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        console(stderr=True).print(printable(note), soft_wrap=True)


def print_explanation(explanation: Explanation) -> None:
    screen, result = console(), explanation.result

    def section(title: str, lines: Iterable[str]) -> None:
        if body := list(lines):
            screen.print(title, style="bold")
            for line in body:
                screen.print(f"  {printable(line)}", soft_wrap=True)
            screen.print()

    shown = explanation.demonstrations
    section("Demonstrations", (f"{each.word}: {each.text}  (from {each.source})" for each in shown))
    section("Synonyms", (f"{name}: {word}" for name, word in explanation.synonyms.items()))
    section("Prompt", explanation.prompt.split("\n"))
    ranked = sorted((result.scores or {}).items(), key=lambda item: -item[1])
    section("Scores", (f"{score:.3f}  {name}" for name, score in ranked[:MAX_LISTED]))
    outcome = [
        f"{', '.join(result.labels) or '(no label)'}, with confidence {result.confidence:.2f}",
        f"parent: {result.parent}" if result.parent else "",
        result.note,
        f"decided by {explanation.decided_by}",
    ]
    section("Prediction", filter(None, outcome))
